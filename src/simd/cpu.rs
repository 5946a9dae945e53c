//! Which instruction sets this machine has.

use fearless_simd::Level;

use crate::{Error, Result};

/// The environment variable that picks an instruction set by name.
const OVERRIDE: &str = "SLOPEWISE_SIMD";

/// An instruction set that this machine is known to have.
#[derive(Clone, Copy, Debug)]
pub struct Cpu {
    level: Level,
    name: &'static str,
}

impl Cpu {
    /// The widest instruction set, or the one that `SLOPEWISE_SIMD` names.
    pub fn detect() -> Result<Self> {
        let all = Self::all();
        let Ok(wanted) = std::env::var(OVERRIDE) else {
            return Ok(all[all.len() - 1]);
        };
        all.iter().find(|cpu| cpu.name == wanted).copied().ok_or_else(|| {
            let names: Vec<_> = all.iter().map(|cpu| cpu.name).collect();
            let choices = names.join(", ");
            Error::input(OVERRIDE, format!("this machine has no {wanted:?}; use one of {choices}"))
        })
    }

    /// Every instruction set of this machine, from plain scalar code to the widest.
    pub fn all() -> Vec<Self> {
        let levels = [
            ("plain", Some(Level::fallback())),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("sse2", Level::new().as_sse2().map(Level::Sse2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("sse4.2", Level::new().as_sse4_2().map(Level::Sse4_2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx2", Level::new().as_avx2().map(Level::Avx2)),
            #[cfg(any(target_arch = "x86", target_arch = "x86_64"))]
            ("avx512", Level::new().as_avx512().map(Level::Avx512)),
            #[cfg(target_arch = "aarch64")]
            ("neon", Level::new().as_neon().map(Level::Neon)),
        ];
        levels.into_iter().filter_map(|(name, level)| Some(Self { level: level?, name })).collect()
    }

    /// The name that `SLOPEWISE_SIMD` takes.
    pub fn name(self) -> &'static str {
        self.name
    }

    /// Runs `work` compiled for this instruction set. Mark the closure `#[inline(always)]`.
    #[inline(always)]
    pub fn run<R>(self, work: impl FnOnce() -> R) -> R {
        super::vectorize!(self, _ => work())
    }

    pub(crate) fn level(self) -> Level {
        self.level
    }
}
