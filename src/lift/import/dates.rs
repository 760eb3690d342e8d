//! Dates as spreadsheets write them. One whose day and month could be swapped is never guessed.

use std::sync::LazyLock;

use jiff::Timestamp;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::{Offset, TimeZone};
use regex::Regex;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// Days since 1899-12-30, as a spreadsheet stores a date: from 2009 to 2064.
const SERIALS: std::ops::Range<f64> = 40_000.0..60_000.0;
const SERIAL_OF_1970: f64 = 25_569.0;
/// A two-digit number below this is not taken for a year that comes first.
const EARLIEST_SHORT_YEAR: i16 = 20;

static CLOCK: LazyLock<Regex> = LazyLock::new(|| {
    let zone = r"(?:z|utc|gmt)?\s*(?:([+-])([0-9]{2}):?([0-9]{2})?)?";
    let clock = r"([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,][0-9]+)?)?\s*(?:([ap])\.?m\.?)?";
    Regex::new(&format!(r"(?:\s+at\s+|[\st]){clock}\s*{zone}$")).expect("a fixed pattern")
});

/// Which of day/month/year, month/day/year and year/month/day a column's dates all allow.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Orders([bool; 3]);

impl Default for Orders {
    fn default() -> Self {
        Self([true; 3])
    }
}

impl Orders {
    pub fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|at| self.0[at] && other.0[at]))
    }
}

/// What a text could mean, in each of the [`Orders`].
#[derive(Clone, Copy, Default)]
pub struct Readings([Option<Timestamp>; 3]);

impl Readings {
    pub fn certain(time: Option<Timestamp>) -> Self {
        Self([time; 3])
    }

    /// A time without a zone is UTC.
    pub fn of(text: &str) -> Self {
        let iso = text.parse().ok().or_else(|| TimeZone::UTC.to_timestamp(text.parse().ok()?).ok());
        match iso.or_else(|| of_serial(text.replace(',', ".").parse().ok()?)) {
            Some(time) => Self::certain(Some(time)),
            None => of_words(&text.to_lowercase()).unwrap_or_default(),
        }
    }

    pub fn of_number(number: f64) -> Self {
        Self::of(&number.to_string())
    }

    /// A text that is no date says nothing of the order.
    pub fn orders(self) -> Orders {
        if self.0 == [None; 3] { Orders::default() } else { Orders(self.0.map(|time| time.is_some())) }
    }

    /// The one time that the text can mean, alone or in a column that allows these orders.
    pub fn time(self, column: Orders) -> Option<Timestamp> {
        let only = |orders: Orders| {
            let mut times = self.0.into_iter().zip(orders.0).filter_map(|(time, fits)| time.filter(|_| fits));
            times.next().filter(|first| times.all(|time| time == *first))
        };
        only(Orders::default()).or_else(|| only(column))
    }
}

fn of_serial(days: f64) -> Option<Timestamp> {
    let seconds = SERIALS.contains(&days).then(|| ((days - SERIAL_OF_1970) * 86_400.0).round())?;
    Timestamp::from_second(seconds as i64).ok()
}

/// What stands before the time of day, that time, and its zone.
fn split_clock(text: &str) -> Option<(&str, Time, Offset)> {
    let Some(found) = CLOCK.captures(text) else { return Some((text, Time::midnight(), Offset::UTC)) };
    let number = |group| found.get(group).map_or(Some(0), |digits| digits.as_str().parse::<i8>().ok());
    let hour = match found.get(4).map(|half| half.as_str()) {
        Some(half) => number(1).filter(|hour| *hour <= 12)? % 12 + if half == "p" { 12 } else { 0 },
        None => number(1)?,
    };
    let sign = if found.get(5).is_some_and(|sign| sign.as_str() == "-") { -1 } else { 1 };
    let zone =
        Offset::from_seconds(sign * (i32::from(number(6)?) * 3600 + i32::from(number(7)?) * 60)).ok()?;
    Some((&text[..found.get(0)?.start()], Time::new(hour, number(2)?, number(3)?, 0).ok()?, zone))
}

fn of_words(text: &str) -> Option<Readings> {
    let (text, clock, zone) = split_clock(text)?;
    let numbers: Vec<&str> = text.split(|c: char| !c.is_ascii_digit()).filter(|it| !it.is_empty()).collect();
    let words = text.split(|c: char| !c.is_ascii_alphabetic()).filter(|word| word.len() >= 3);
    let month = words.filter_map(|word| MONTHS.iter().position(|month| month.starts_with(word))).next();
    let at = |year: &str, month: Option<i8>, day: &str| {
        let century = [(2, 2000), (4, 0)].into_iter().find(|(digits, _)| *digits == year.len())?.1;
        let year = Some(century + year.parse::<i16>().ok()?).filter(|year| *year > 1900)?;
        let date = Date::new(year, month?, day.parse().ok()?).ok()?;
        zone.to_timestamp(DateTime::from_parts(date, clock)).ok()
    };
    Some(match (month.map(|at| at as i8 + 1), numbers.as_slice()) {
        (month @ Some(_), [year, day]) if year.len() == 4 => Readings::certain(at(year, month, day)),
        (month @ Some(_), [day, year]) => Readings::certain(at(year, month, day)),
        (None, [year, month, day]) if year.len() == 4 => Readings::certain(at(year, month.parse().ok(), day)),
        // Where dates are written with dots, the day comes first.
        (None, [day, month, year]) if text.contains('.') && month.parse().is_ok_and(|it: u8| it <= 12) => {
            Readings::certain(at(year, month.parse().ok(), day))
        }
        (None, [first, second, third]) => Readings([
            at(third, second.parse().ok(), first),
            at(third, first.parse().ok(), second),
            at(first, second.parse().ok(), third).filter(|_| {
                third.len() <= 2 && first.parse().is_ok_and(|year: i16| year >= EARLIEST_SHORT_YEAR)
            }),
        ]),
        _ => return None,
    })
}
