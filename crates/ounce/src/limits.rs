//! The limits that gates take on the command line.

use std::str::FromStr;

use crate::report::text::{bytes, grouped};

/// `[NAME=]N`, where the name is that of a region or an entry point.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limit {
    pub name: Option<String>,
    pub bytes: u64,
}

/// A C++ name may hold an equals sign itself.
fn split_name(text: &str) -> Option<(Option<String>, &str)> {
    match text.rsplit_once('=') {
        Some(("", _)) => None,
        Some((name, size)) => Some((Some(name.to_owned()), size)),
        None => Some((None, text)),
    }
}

fn size(text: &str) -> Option<u64> {
    let units = [(['K', 'k'], 1 << 10), (['M', 'm'], 1 << 20)];
    let scaled = units.into_iter().find_map(|(end, unit)| Some((text.strip_suffix(end)?, unit)));
    let (number, unit) = scaled.unwrap_or((text, 1));
    number.parse::<u64>().ok()?.checked_mul(unit)
}

impl FromStr for Limit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let limit =
            split_name(text).and_then(|(name, rest)| Some(Self { name, bytes: size(rest)? }));
        limit.ok_or("expected a size such as 65536, 64K or NAME=1M")
    }
}

impl Limit {
    /// A phrase, if `used` is over it.
    pub fn excess(&self, used: u64) -> Option<String> {
        let over = used.checked_sub(self.bytes).filter(|&over| over > 0)?;
        Some(format!(
            "{} is {} over the limit of {}",
            bytes(used),
            grouped(over),
            grouped(self.bytes)
        ))
    }
}

/// `[REGION=]N` or `[REGION=]N%`.
#[derive(Clone, Debug, PartialEq)]
pub struct GrowthLimit {
    pub region: Option<String>,
    amount: Amount,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Amount {
    Bytes(u64),
    Percent(f64),
}

impl FromStr for GrowthLimit {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let amount = |text: &str| match text.strip_suffix('%') {
            Some(percent) => percent
                .parse()
                .ok()
                .filter(|it: &f64| it.is_finite() && *it >= 0.0)
                .map(Amount::Percent),
            None => size(text).map(Amount::Bytes),
        };
        let limit = split_name(text)
            .and_then(|(region, rest)| Some(Self { region, amount: amount(rest)? }));
        limit.ok_or("expected a size or a share, such as 512, 1K, 0.5% or FLASH=2%")
    }
}

impl GrowthLimit {
    pub fn allowed_bytes(&self, base_bytes: u64) -> u64 {
        match self.amount {
            Amount::Bytes(bytes) => bytes,
            Amount::Percent(percent) => (base_bytes as f64 * percent / 100.0) as u64,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_limit_has_a_size_and_may_have_a_name() {
        assert_eq!("12".parse(), Ok(Limit { name: None, bytes: 12 }));
        assert_eq!(
            "A::operator==2M".parse(),
            Ok(Limit { name: Some("A::operator=".into()), bytes: 2 << 20 })
        );
        for wrong in ["", "K", "=1", "ROM=", "-1", "1G", "5%", "18446744073709551615K"] {
            assert!(wrong.parse::<Limit>().is_err(), "{wrong}");
        }
    }

    #[test]
    fn growth_may_be_a_share_of_the_base() {
        let allowed =
            |text: &str| text.parse::<GrowthLimit>().map(|limit| limit.allowed_bytes(1001));
        assert_eq!([allowed("RAM=0.5%"), allowed("1K"), allowed("0%")], [Ok(5), Ok(1024), Ok(0)]);
        for wrong in ["%", "-1%", "NaN%", "inf%", "1K%"] {
            assert!(allowed(wrong).is_err(), "{wrong}");
        }
    }
}
