//! The `and`, `or`, `not` and brackets of a search, over terms that a service reads itself.

use std::iter::Peekable;

const MAX_DEPTH: usize = 32;

#[derive(Debug, Clone, PartialEq)]
pub enum Token<Term> {
    Open,
    Close,
    And,
    Or,
    Not,
    Term(Term),
}

impl<Term> Token<Term> {
    pub fn try_map<New, Error>(self, read: impl FnOnce(Term) -> Result<New, Error>) -> Result<Token<New>, Error> {
        Ok(match self {
            Self::Open => Token::Open,
            Self::Close => Token::Close,
            Self::And => Token::And,
            Self::Or => Token::Or,
            Self::Not => Token::Not,
            Self::Term(term) => Token::Term(read(term)?),
        })
    }

    pub fn term(&self) -> Option<&Term> {
        if let Self::Term(term) = self { Some(term) } else { None }
    }
}

#[derive(Debug, Clone)]
pub enum Expression<Term> {
    Term(Term),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

impl<Term> Expression<Term> {
    /// `and` binds more tightly than `or`, and may be left out. No tokens at all hold of anything. None if a bracket or
    /// an operand is missing, or brackets nest too deep.
    pub fn parse(tokens: Vec<Token<Term>>) -> Option<Self> {
        if tokens.is_empty() {
            return Some(Self::All(Vec::new()));
        }
        let mut tokens = tokens.into_iter().peekable();
        Self::any(&mut tokens, 0).filter(|_| tokens.next().is_none())
    }

    fn any(tokens: &mut Peekable<impl Iterator<Item = Token<Term>>>, depth: usize) -> Option<Self> {
        let mut options = vec![Self::all(tokens, depth)?];
        while tokens.next_if(|token| matches!(token, Token::Or)).is_some() {
            options.push(Self::all(tokens, depth)?);
        }
        Some(Self::Any(options))
    }

    fn all(tokens: &mut Peekable<impl Iterator<Item = Token<Term>>>, depth: usize) -> Option<Self> {
        let mut parts = vec![Self::one(tokens, depth)?];
        while tokens.peek().is_some_and(|token| !matches!(token, Token::Or | Token::Close)) {
            tokens.next_if(|token| matches!(token, Token::And));
            parts.push(Self::one(tokens, depth)?);
        }
        Some(Self::All(parts))
    }

    fn one(tokens: &mut Peekable<impl Iterator<Item = Token<Term>>>, depth: usize) -> Option<Self> {
        match tokens.next().filter(|_| depth < MAX_DEPTH)? {
            Token::Term(term) => Some(Self::Term(term)),
            Token::Not => Some(Self::Not(Self::one(tokens, depth + 1)?.into())),
            Token::Open => Self::any(tokens, depth + 1).filter(|_| matches!(tokens.next(), Some(Token::Close))),
            Token::Close | Token::And | Token::Or => None,
        }
    }

    pub fn holds(&self, test: &impl Fn(&Term) -> bool) -> bool {
        match self {
            Self::Term(term) => test(term),
            Self::Not(inner) => !inner.holds(test),
            Self::All(parts) => parts.iter().all(|part| part.holds(test)),
            Self::Any(options) => options.iter().any(|option| option.holds(test)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn value(text: &str) -> Option<bool> {
        let token = |letter| match letter {
            '(' => Token::Open,
            ')' => Token::Close,
            '&' => Token::And,
            '|' => Token::Or,
            '!' => Token::Not,
            digit => Token::Term(digit == '1'),
        };
        Some(Expression::parse(text.chars().map(token).collect())?.holds(&|holds| *holds))
    }

    #[test]
    fn and_binds_more_tightly_than_or_and_a_broken_search_is_refused() {
        assert_eq!(["", "1|0&0", "(1|0)&0", "1!0", "!(1 0)"].map(value), [true, true, false, true, true].map(Some));
        assert_eq!(["(1", "1)", "1&", "|1", "()", &"(".repeat(100_000)].map(value), [None; 6]);
    }
}
