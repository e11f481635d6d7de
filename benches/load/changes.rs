//! The changes that are reviewed. Each is like no other, so that no cache does a review's work.

use std::fmt::Write;

use conclave_standins::GitRepo;

/// Three new files of twenty lines.
pub(crate) fn small(nth: usize) -> [(String, String); 3] {
    ["orders", "prices", "refunds"].map(|file| {
        let function = |n| {
            format!(
                "def {file}_{nth}_{n}(order, customer):\n    amount = order.items[{n}].amount * order.rate\n    \
                 return round(amount + customer.fee({nth}), 2)\n\n"
            )
        };
        (format!("shop/{file}_{nth}.py"), (0..5).map(function).collect())
    })
}

/// The patch that adds these files.
pub(crate) fn adding(files: &[(String, String)]) -> String {
    let mut patch = String::new();
    for (path, text) in files {
        let _ =
            writeln!(patch, "--- /dev/null\n+++ b/{path}\n@@ -0,0 +1,{} @@", text.lines().count());
        patch.extend(text.lines().flat_map(|line| ["+", line, "\n"]));
    }
    patch
}

/// Writes files of 300 lines. Each `edit` but the 0th replaces 17 lines of each, which in 12 files is 408 changed lines.
pub(crate) fn write_prices(repo: &GitRepo, files: usize, edit: usize) {
    for file in 0..files {
        let function = |n: usize| {
            let rate = match edit > 0 && n.is_multiple_of(3) {
                true => format!("discounted_rate(order, {edit})"),
                false => "order.rate".into(),
            };
            format!(
                "def price_{file}_{n}(order, customer):\n    \"\"\"The price of item {n} for this customer.\"\"\"\n    \
                 amount = order.items[{n}].amount * {rate}\n    return round(amount + customer.fee({file}), 2)\n\n\n"
            )
        };
        let path = format!("shop/area_{}/prices_{file}.py", file / 12);
        repo.write(&path, (0..50).map(function).collect::<String>());
    }
}
