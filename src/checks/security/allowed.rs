//! Programs that the operator's `allowed_commands` does not list.

use crate::checks::kind::file_name;
use crate::checks::pass::Pass;
use crate::facts::{Expr, Language, Piece};
use crate::syntax;

const BUILT_INS: [&str; 21] = [
    "cd", "echo", "printf", "export", "set", "unset", "exit", "return", "test", "[", "true", "false", ":",
    "read", "shift", "local", "pwd", "break", "continue", "trap", "wait",
];

pub(super) fn check(pass: &mut Pass) {
    let (allowed, document) = (&pass.checker.policy.allowed_commands, pass.document);
    for block in document.shell_blocks().filter(|_| !allowed.is_empty()) {
        let code = Piece::new(&document.text[block.clone()], block.start);
        let Some(lowered) = syntax::code(Language::Shell, &code, &[], pass.budget) else { continue };
        let (mut functions, mut programs) = (Vec::new(), Vec::new());
        lowered.code.walk(&mut |expr| match expr {
            Expr::Function(function) => functions.extend(function.name.clone()),
            Expr::Command(words, span) => programs.extend(words.first().map(|first| match first {
                Expr::Text(program) => (file_name(program).to_owned(), span.clone()),
                _ => ("a program that a variable names".to_owned(), span.clone()),
            })),
            _ => {}
        });
        for (program, span) in programs {
            if !BUILT_INS.contains(&program.as_str())
                && !functions.contains(&program)
                && !allowed.contains(&program)
            {
                let start = document.text.floor_char_boundary(span.start);
                pass.hits
                    .raise("security/command-not-allowed", start..start)
                    .saying(format!("`{program}` is not among the allowed commands"));
            }
        }
    }
}
