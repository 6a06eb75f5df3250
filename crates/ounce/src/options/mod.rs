//! The options besides ounce's decisions that can shrink a build. `compare --suggest` tries each by
//! itself, and `fit` one on top of another.

mod amending;
mod attempt;
mod facts;
mod failures;
mod table;

pub use attempt::{Attempt, Bench};
pub use facts::Facts;
use ounce_build::trial::Variant;
pub use table::{LLD, MEASURE, OPTIONS, WEIGH};

/// From the safest to the riskiest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    /// It costs some speed, or some comfort in a debugger.
    Low,
    /// The program is linked in another way.
    Linking,
    /// It is little tested, or the image checker can see only a part of what it may break.
    High,
    /// The program can behave differently, or the build asks for the opposite. `fit` only lists it.
    Meaning,
}

/// One of ounce's own.
pub struct Setting {
    /// As the command takes it.
    pub words: &'static str,
    /// It also sets the decisions file's header, where that can hold the setting.
    pub apply: fn(&mut Variant),
}

/// Its flags are words between spaces. Rows for different targets may share a name.
pub struct BuildOption {
    pub name: &'static str,
    /// Whether it suits a build, and that does not have it yet.
    targets: fn(&Facts<'_>) -> bool,
    risk: Risk,
    pub catch: &'static str,
    /// Whether it often saves several percent, and so is tried even when time is short.
    pub is_major: bool,
    compile: &'static str,
    /// As a driver takes them.
    link: &'static str,
    /// An option of LLVM's back end, for wherever code is generated.
    llvm: &'static str,
    /// A line of Cargo's profile.
    profile: &'static str,
    pub setting: Option<Setting>,
    needs_lld: bool,
    /// The flags with which a build asks for the opposite.
    undoes: &'static [&'static str],
}

/// The options of one build, in the order in which they were taken.
pub type Selection = Vec<&'static BuildOption>;

impl Facts<'_> {
    /// The options that suit the build, from the safest to the riskiest.
    pub fn options(&self) -> Selection {
        let mut all = Vec::from_iter(OPTIONS.iter().filter(|option| self.suits(option)));
        all.sort_by_key(|option| (self.risk_of(option), self.switches_linker(option)));
        all
    }

    /// The settings among the options that the build with ounce has already.
    pub fn settings_in_effect(&self) -> Selection {
        OPTIONS.iter().filter(|option| self.has_setting_of(option)).collect()
    }

    pub fn suits(&self, option: &BuildOption) -> bool {
        !self.has_setting_of(option) && (option.targets)(self)
    }

    fn has_setting_of(&self, option: &BuildOption) -> bool {
        let mut changed = self.variant.clone();
        option.setting.iter().for_each(|setting| (setting.apply)(&mut changed));
        option.setting.is_some() && changed.resolved() == self.variant.resolved()
    }

    pub fn risk_of(&self, option: &BuildOption) -> Risk {
        match self.undone_by(option)[..] {
            [_, ..] => Risk::Meaning,
            [] if self.switches_linker(option) => option.risk.max(LLD.risk),
            [] => option.risk,
        }
    }

    /// With all that comes with the option in this build, which has `earlier` already.
    pub fn catch_of(&self, option: &BuildOption, earlier: &[&BuildOption]) -> String {
        let mut parts = vec![option.catch.to_owned()];
        let switches = |one: &BuildOption| self.switches_linker(one);
        if switches(option) && option.name != LLD.name && !earlier.iter().any(|it| switches(it)) {
            parts.push(format!("it takes lld, and {}", LLD.catch));
        }
        let undone = self.undone_by(option);
        parts.extend((!undone.is_empty()).then(|| format!("the build has {}", undone.join(" "))));
        parts.join("; ")
    }

    /// The note on an option that was refused. Without lld, the others that need it are not tried.
    pub fn leave_out(&mut self, option: &BuildOption, reason: &str) -> String {
        let is_lld = self.lld.take_if(|_| option.name == LLD.name).is_some();
        let others = if is_lld { ", and what needs it" } else { "" };
        format!("Left out {}{others}: {reason}", option.name)
    }

    pub fn switches_linker(&self, option: &BuildOption) -> bool {
        option.needs_lld && self.lld.is_some()
    }

    /// A flag that only a few files have stays with those.
    fn undone_by(&self, option: &BuildOption) -> Vec<&'static str> {
        let is_there = |flag: &&str| {
            self.most_compiles(|step| step.flags.iter().any(|own| own == flag))
                || self.any_link_has(flag)
        };
        option.undoes.iter().copied().filter(is_there).collect()
    }
}
