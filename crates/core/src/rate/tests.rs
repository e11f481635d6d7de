use super::*;

const TOKENS: Rate = Rate { requests: None, tokens: Some(100_000) };
const SMALL: Size = Size { input: 1_600, reply: 16_000 };

fn at(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

fn booked(turn: Turn) -> Booking {
    let Turn::Go(booking) = turn else { panic!("it must wait") };
    booking
}

/// Asks as a worker does, and returns when it was let go.
fn leaves(ledger: &mut Ledger, rate: Rate, worker: u64, mut now: Duration) -> Duration {
    while let Turn::Wait(wait) = ledger.ask(rate, worker, SMALL, now) {
        now += wait;
    }
    now
}

struct Left {
    at: u64,
    worker: u64,
    tokens: u64,
}

/// Ten minutes of workers that always have a call, of the real size that `call` gives. Each looks
/// up to 5 ms late. Of several, the last dies after three minutes and settles nothing more.
fn simulate(
    random: &mut fastrand::Rng,
    rate: Rate,
    workers: u64,
    call: impl Fn(&mut fastrand::Rng, u64) -> (u64, u64),
) -> Vec<Left> {
    let (mut ledger, mut left) = (Ledger::default(), Vec::new());
    let mut looks: Vec<_> = (0..workers).map(|worker| (0, worker, call(random, worker))).collect();
    let mut answers = std::collections::BTreeMap::new();
    let slowest = random.u64(1..20) * SECOND;
    loop {
        let (now, worker, real) = looks.iter_mut().min_by_key(|look| look.0).unwrap();
        if *now > 600 * SECOND {
            return left;
        }
        let is_dead = |worker, now| worker > 0 && worker == workers - 1 && now > 180 * SECOND;
        while let Some(answer) = answers.first_entry().filter(|it| it.key() <= &(*now, usize::MAX))
        {
            let ((moment, _), (worker, booking, used)) = answer.remove_entry();
            if !is_dead(worker, moment) {
                ledger.settle(rate, booking, used, Duration::from_micros(moment));
            }
        }
        if is_dead(*worker, *now) {
            *now = u64::MAX;
            continue;
        }
        let (input, reply) = *real;
        let size = Size { input: input * 8 / 5, reply: 16_000 };
        match ledger.ask(rate, *worker, size, Duration::from_micros(*now)) {
            Turn::Wait(wait) => *now += micros(wait),
            Turn::Go(booking) => {
                let answer = (*worker, booking, Used::Tokens { input, reply });
                answers.insert((*now + random.u64(1..slowest), left.len()), answer);
                left.push(Left { at: *now, worker: *worker, tokens: input + reply });
                *real = call(random, *worker);
            }
        }
        *now += random.u64(..5_000);
    }
}

/// The most that left in any span of this length.
fn busiest(left: &[Left], span: u64, weigh: fn(&Left) -> u64) -> u64 {
    let (mut first, mut total, mut most) = (0, 0, 0);
    for call in left {
        total += weigh(call);
        while left[first].at + span <= call.at {
            total -= weigh(&left[first]);
            first += 1;
        }
        most = most.max(total);
    }
    most
}

#[test]
fn no_minute_passes_a_limit_and_nine_tenths_of_the_tighter_one_are_used() {
    for seed in 0..60 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (requests, tokens) = (random.u32(20..600), random.u32(100_000..2_000_000));
        let rate = Rate {
            requests: (seed % 3 != 0).then_some(requests),
            tokens: (seed % 3 != 1).then_some(tokens),
        };
        let workers = [1, 2, 8, 20][random.usize(..4)];
        let call = |random: &mut fastrand::Rng, _| (random.u64(500..6_000), random.u64(100..900));
        let left = simulate(&mut random, rate, workers, call);

        let mut used: f64 = 0.0;
        let weights: [fn(&Left) -> u64; 2] = [|_| 1, |call| call.tokens];
        for (limit, weigh) in [rate.requests, rate.tokens].into_iter().zip(weights) {
            let Some(limit) = limit else { continue };
            assert!(busiest(&left, 60 * SECOND, weigh) <= limit.into(), "seed {seed}");
            used = used.max(left.iter().map(weigh).sum::<u64>() as f64 / f64::from(10 * limit));
        }
        if let Some(limit) = rate.requests {
            assert!(busiest(&left, SECOND, |_| 1) <= limit.div_ceil(60).into(), "seed {seed}");
        }
        // Two limits that are about as tight each make the other wait in turn.
        let balance = f64::from(tokens) / f64::from(requests) / 3_750.0;
        if seed % 3 != 2 || !(0.5..2.0).contains(&balance) {
            assert!(used >= 0.9, "seed {seed}: {used} of {rate:?} with {workers}");
        }
    }
}

#[test]
fn a_big_call_has_as_many_turns_as_a_small_one() {
    let call = |_: &mut fastrand::Rng, worker| (if worker == 0 { 50_000 } else { 500 }, 100);
    let left = simulate(&mut fastrand::Rng::with_seed(1), TOKENS, 5, call);
    let turns = |worker| left.iter().filter(|call| call.worker == worker).count();
    assert!(turns(0) >= 9 && turns(0).abs_diff(turns(1)) <= 1, "{} and {}", turns(0), turns(1));
    assert!(busiest(&left, 60 * SECOND, |call| call.tokens) <= 100_000);
}

#[test]
fn the_whole_allowance_is_reserved_until_an_answer_shows_the_real_size() {
    let mut ledger = Ledger::default();
    let first = booked(ledger.ask(TOKENS, 1, SMALL, at(1_000)));
    assert_eq!(first.most, 17_600);
    assert!(leaves(&mut ledger.clone(), TOKENS, 1, at(1_000)) > at(11_000));

    ledger.settle(TOKENS, first, Used::Tokens { input: 1_000, reply: 200 }, at(2_000));
    let second = booked(ledger.ask(TOKENS, 1, SMALL, at(2_000)));
    assert_eq!((second.likely, second.most), (1_200, 1_250));
}

#[test]
fn more_than_was_reserved_is_paid_for_but_an_absurd_count_is_not() {
    for (reply, seconds) in [(49_000, 31..33), (u64::MAX, 125..128)] {
        let mut ledger = Ledger::default();
        let booking = booked(ledger.ask(TOKENS, 1, SMALL, at(1_000)));
        ledger.settle(TOKENS, booking, Used::Tokens { input: 1_000, reply }, at(1_000));
        assert!(seconds.contains(&leaves(&mut ledger, TOKENS, 1, at(1_000)).as_secs()));
    }
}

#[test]
fn a_dead_worker_loses_its_place_and_a_live_one_keeps_it() {
    let (rate, mut ledger) = (Rate { requests: Some(6), tokens: None }, Ledger::default());
    leaves(&mut ledger, rate, 1, at(0));
    for tick in 0..25 {
        for worker in [2, 3] {
            assert!(matches!(ledger.ask(rate, worker, SMALL, at(tick * 200)), Turn::Wait(_)));
        }
    }
    assert_eq!(ledger.line, [2, 3]);
    assert_eq!(micros(leaves(&mut ledger, rate, 3, at(5_000))), rate.request_gap());
}

#[test]
fn what_a_lost_ledger_let_through_runs_out_first() {
    let old = Ledger::resume(None, None, TOKENS, at(1_000));
    assert_eq!(leaves(&mut old.clone(), TOKENS, 1, at(1_000)), at(1_000));
    let by_a_newcomer = Ledger::resume(None, None, TOKENS, at(9_000));
    let from_the_future = Ledger::resume(None, None, TOKENS, at(900_000));
    for stored in [None, Some(by_a_newcomer), Some(from_the_future)] {
        let mut ledger = Ledger::resume(stored, Some(old.born()), TOKENS, at(9_000));
        assert_eq!(leaves(&mut ledger, TOKENS, 1, at(9_000)), at(69_500));
    }
}
