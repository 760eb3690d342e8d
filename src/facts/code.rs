//! Code in any language: commands, calls, assignments and the text that they are given.

use std::ops::Range;
use std::rc::Rc;

/// Spans are offsets in the file.
#[derive(Debug, Clone, PartialEq)]
pub enum Expr {
    Unknown,
    Text(String),
    Name(String),
    /// A shell's variable: if the script never sets it, the environment does.
    Variable(String),
    /// An imported module, by its name.
    Module(Box<Expr>),
    /// Concatenation, or a shell's commands one after another.
    Join(Vec<Expr>),
    List(Vec<Expr>),
    /// A key with its value, or a named argument.
    Entry(String, Box<Expr>),
    /// An attribute or an index of something.
    Member(Box<Expr>, Box<Expr>, Range<usize>),
    /// Any other expression. Its value may be that of any part.
    Any(Vec<Expr>),
    /// Statements, with no value.
    Block(Vec<Expr>),
    /// What may or may not run.
    Branch(Box<Expr>),
    /// A name, what it ranges over, and the body.
    Loop(Box<Expr>, Box<Expr>, Box<Expr>),
    Assign(Box<Expr>, Box<Expr>),
    Call(Box<Expr>, Vec<Expr>, Range<usize>),
    /// A program and its arguments.
    Command(Vec<Expr>, Range<usize>),
    Pipe(Vec<Expr>, Range<usize>),
    Redirect(Box<Expr>, Vec<Redirection>, Range<usize>),
    Function(Rc<Function>),
    Return(Box<Expr>),
}

#[derive(Debug, Clone, PartialEq)]
pub enum Redirection {
    FromFile(Expr),
    FromText(Expr),
    ToFile(Expr),
}

#[derive(Debug, PartialEq)]
pub struct Function {
    pub name: Option<String>,
    pub parameters: Vec<Expr>,
    pub body: Expr,
}

impl Expr {
    pub fn text(text: impl Into<String>) -> Self {
        Self::Text(text.into())
    }

    pub fn assign(target: Self, value: Self) -> Self {
        Self::Assign(target.into(), value.into())
    }

    pub fn member(object: Self, key: &str, span: Range<usize>) -> Self {
        Self::Member(object.into(), Self::text(key).into(), span)
    }

    pub fn function(name: Option<&str>, parameters: Vec<Self>, body: Self) -> Self {
        Self::Function(Rc::new(Function { name: name.map(str::to_owned), parameters, body }))
    }

    /// Calls `visit` on it and on every expression inside it.
    pub fn walk(&self, visit: &mut dyn FnMut(&Self)) {
        visit(self);
        let inner: Vec<&Self> = match self {
            Self::Unknown | Self::Text(_) | Self::Name(_) | Self::Variable(_) => Vec::new(),
            Self::Module(one) | Self::Entry(_, one) | Self::Branch(one) | Self::Return(one) => vec![one],
            Self::Member(first, second, _) | Self::Assign(first, second) => vec![first, second],
            Self::Loop(name, source, body) => vec![name, source, body],
            Self::Join(all) | Self::List(all) | Self::Any(all) | Self::Block(all) => all.iter().collect(),
            Self::Command(all, _) | Self::Pipe(all, _) => all.iter().collect(),
            Self::Call(callee, arguments, _) => arguments.iter().chain([&**callee]).collect(),
            Self::Redirect(body, redirections, _) => {
                let operands = redirections.iter().map(|redirection| match redirection {
                    Redirection::FromFile(one) | Redirection::FromText(one) | Redirection::ToFile(one) => one,
                });
                operands.chain([&**body]).collect()
            }
            Self::Function(function) => vec![&function.body],
        };
        inner.into_iter().for_each(|expr| expr.walk(visit));
    }

    /// `whole` of the parts, or the part itself if there is only one.
    pub fn of(mut parts: Vec<Self>, whole: fn(Vec<Self>) -> Self) -> Self {
        match parts.len() {
            0 => Self::Unknown,
            1 => parts.remove(0),
            _ => whole(parts),
        }
    }
}
