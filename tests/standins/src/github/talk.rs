//! What people say on a pull request, and what a test sees of it. A bot's login ends in `[bot]`.

use super::comments::{Comment, Thread};
use super::{GithubStandin, ReviewComment, Webhook, webhook};

impl GithubStandin {
    /// Nobody has write access until then.
    pub fn grant_write(&self, repo: &str, login: &str) {
        self.shared.lock().named(repo).writers.insert(login.to_lowercase());
    }

    pub fn grant_admin(&self, repo: &str, login: &str) {
        self.shared.lock().named(repo).admins.insert(login.to_lowercase());
    }

    /// `team` is `ORG/SLUG`.
    pub fn add_to_team(&self, team: &str, login: &str) {
        self.shared.lock().memberships.push((team.into(), login.into()));
    }

    /// Resolving a thread needs Contents: write, which is withheld at first.
    pub fn set_contents_write(&self, is_granted: bool) {
        self.shared.lock().may_write_contents = is_granted;
    }

    /// Beside the diff. Returns its id and its webhook.
    pub fn comment(&self, repo: &str, number: u64, login: &str, body: &str) -> (u64, Webhook) {
        let mut world = self.shared.lock();
        let comment = Comment::new(world.next_id(), number, login, body);
        world.named(repo).comments.push(comment.clone());
        (comment.id, webhook::commented(&mut world, repo, &comment))
    }

    /// On a line of the head, given with its path. Returns the comment's id and its webhook.
    pub fn open_thread(
        &self,
        repo: &str,
        number: u64,
        (path, line): (&str, u64),
        login: &str,
        body: &str,
    ) -> (u64, Webhook) {
        let head = self.pull_request(repo, number).head;
        let mut world = self.shared.lock();
        let comment = Comment::new(world.next_id(), number, login, body);
        let (path, side, body) = (path.into(), "RIGHT".into(), body.into());
        let at = ReviewComment { path, side, start_line: None, line, body };
        world.named(repo).threads.push(Thread::new(comment.clone(), &head, &at));
        (comment.id, webhook::commented(&mut world, repo, &comment))
    }

    /// In the thread that holds the comment `to`. Returns the reply's id and its webhook.
    pub fn reply(&self, repo: &str, to: u64, login: &str, body: &str) -> (u64, Webhook) {
        let mut world = self.shared.lock();
        let id = world.next_id();
        let thread = world.named(repo).threads.iter_mut().find(|it| it.holds(to));
        let thread = thread.expect("a thread holds that comment");
        let comment = Comment::new(id, thread.number(), login, body);
        thread.comments.push(comment.clone());
        (id, webhook::commented(&mut world, repo, &comment))
    }

    /// `content` is such as `+1` or `-1`.
    pub fn react(&self, repo: &str, comment: u64, login: &str, content: &str) {
        let mut world = self.shared.lock();
        world.named(repo).any_comment(comment).expect("such a comment").react(login, content);
    }

    /// Of either kind. `reviews` still shows what each review was posted with.
    pub fn delete_comment(&self, repo: &str, comment: u64) {
        let mut world = self.shared.lock();
        let repository = world.named(repo);
        repository.comments.retain(|it| it.id != comment);
        repository.threads.retain_mut(|thread| {
            thread.comments.retain(|it| it.id != comment);
            !thread.comments.is_empty()
        });
    }

    /// Merges it into its base branch, and returns the webhook for its closing.
    pub fn merge(&self, repo: &str, number: u64) -> Webhook {
        let mut world = self.shared.lock();
        let repository = world.named(repo);
        let pull = repository.touch(number);
        (pull.open, pull.merged) = (false, true);
        let (base, head) = (pull.base_branch.clone(), pull.head.clone());
        repository.git.git(&["checkout", &base]);
        repository.git.git(&["merge", "--no-ff", "--message", &format!("Merge #{number}"), &head]);
        repository.git.git(&["checkout", "main"]);
        webhook::about(&mut world, "pull_request", "closed", repo, number)
    }

    /// Oldest first, without the comments of pending reviews.
    pub fn threads(&self, repo: &str, number: u64) -> Vec<Thread> {
        self.shared.lock().named(repo).threads_of(number).cloned().collect()
    }

    /// Those beside the diff, oldest first.
    pub fn comments(&self, repo: &str, number: u64) -> Vec<Comment> {
        let mut world = self.shared.lock();
        world.named(repo).comments.iter().filter(|it| it.number == number).cloned().collect()
    }

    /// The body of each write through the API that people are notified of: a review, a comment or a reply.
    pub fn notifications(&self, repo: &str, number: u64) -> Vec<String> {
        let mut world = self.shared.lock();
        let all = world.named(repo).notifications.iter();
        all.filter(|(on, _)| *on == number).map(|(_, body)| body.clone()).collect()
    }
}
