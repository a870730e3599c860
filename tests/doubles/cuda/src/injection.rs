//! Failures that a test asks for.

use crate::NAME;
use crate::code::{self, Code, Result};

const VARIABLE: &str = "TERCET_CUDA_DOUBLE_FAIL";

/// `[CALL][#N][=CODE]`
pub(crate) struct Injection {
    /// Empty for any call.
    call: String,
    /// Which of the matching calls fails, from 1, if not all.
    nth: Option<u64>,
    code: Code,
    seen: u64,
}

impl Injection {
    pub fn from_environment() -> Result<Option<Self>> {
        let Ok(text) = std::env::var(VARIABLE) else {
            return Ok(None);
        };
        let rule = format!("{VARIABLE} must be [CALL][#N][=CODE], with a call that exists");
        Ok(Some(Self::parse(&text).ok_or(&*rule)?))
    }

    fn parse(text: &str) -> Option<Self> {
        let (text, code) = match text.split_once('=') {
            Some((text, code)) => (text, code.parse().ok()?),
            None => (text, code::UNKNOWN),
        };
        let (call, nth) = match text.split_once('#') {
            Some((call, nth)) => (call, Some(nth.parse().ok()?)),
            None => (text, None),
        };
        (crate::api::exists(call) || call.is_empty() && nth.is_some()).then(|| Self {
            call: call.into(),
            nth,
            code,
            seen: 0,
        })
    }

    /// The code that this call is to fail with, if any.
    pub fn strikes(&mut self, call: &str) -> Option<Code> {
        if !self.call.is_empty() && self.call != call {
            return None;
        }
        self.seen += 1;
        self.nth.is_none_or(|nth| nth == self.seen).then(|| {
            eprintln!("{NAME}: injected error {} into {call}", self.code);
            self.code
        })
    }
}
