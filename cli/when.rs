//! Places in a history as people type them: an event's number, a day, a time, or how long ago.

use std::str::FromStr;
use std::time::UNIX_EPOCH;

use jiff::civil::{Date, Time, Weekday};
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp, ToSpan, ZonedDateTime};
use mixprops_admin::Moment;

const FORMS: &str = "write an event's number, or a time such as 2026-03-02, '2026-03-02 14:30', \
    14:30, yesterday, 'tuesday 9am', 2h, '3 days ago' or 2026-03-02T14:30:00Z";

/// The first and the last moment of what was typed. They differ for a whole day.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct When {
    pub(crate) start: Moment,
    pub(crate) end: Moment,
}

impl FromStr for When {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let zone = match TimeZone::try_system() {
            Err(_) if std::env::var_os("TZ").is_some() => {
                return Err("TZ names no time zone that this machine knows".to_owned());
            }
            // As for the C library, a machine with no zone is on UTC.
            zone => zone.unwrap_or(TimeZone::UTC),
        };
        Self::read(text, &Timestamp::now().to_zoned_datetime(zone))
    }
}

impl When {
    fn read(text: &str, now: &ZonedDateTime) -> Result<Self, String> {
        let text = text.trim();
        if let Ok(nseq) = text.strip_prefix('#').unwrap_or(text).parse() {
            let (start, end) = (Moment::After(nseq), Moment::After(nseq));
            return Ok(Self { start, end });
        }
        let text = text.to_lowercase();
        if let Some(time) = instant(&text, now) {
            return Ok(Self::between(time, time));
        }
        let (text, now) = match text.strip_suffix(" utc") {
            Some(text) => (text, now.with_time_zone(TimeZone::UTC)),
            None => (&*text, now.clone()),
        };
        let zone = now.time_zone();
        let (date, time) = match split_time(text) {
            ("", Some(time)) if time > now.time() => {
                return Err(format!(
                    "that is still to come today; write 'yesterday {text}' or 'today {text}'"
                ));
            }
            ("", Some(time)) => (now.date(), time),
            (date, Some(time)) => (day(date, now.date())?, time),
            (date, None) => {
                return Self::whole_day(day(date, now.date())?, zone).map_err(|_| FORMS.into());
            }
        };
        let time = zone
            .to_ambiguous_timestamp(date.to_datetime(time))
            .unambiguous();
        time.map(|time| Self::between(time, time)).map_err(|_| {
            "the clocks changed then, so that time came twice or not at all; \
             add its offset, as in 2026-10-25T02:30+02:00"
                .to_owned()
        })
    }

    fn whole_day(date: Date, zone: &TimeZone) -> Result<Self, jiff::Error> {
        let day = date.to_zoned_datetime(zone.clone())?;
        Ok(Self::between(
            day.start_of_day()?.timestamp(),
            day.end_of_day()?.timestamp(),
        ))
    }

    fn between(start: Timestamp, end: Timestamp) -> Self {
        let [start, end] =
            [start, end].map(|time| Moment::Time(time.try_into().unwrap_or(UNIX_EPOCH)));
        Self { start, end }
    }

    /// Whether it is over before `other` begins. A number and a time cannot be compared.
    pub(crate) fn precedes(self, other: Self) -> bool {
        match (self.end, other.start) {
            (Moment::After(end), Moment::After(start)) => end < start,
            (Moment::Time(end), Moment::Time(start)) => end < start,
            _ => false,
        }
    }
}

/// A time that needs no calendar: one with an offset, `@` and Unix seconds, or a span before `now`.
fn instant(text: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    if text == "now" {
        return Some(now.timestamp());
    }
    if let Some(seconds) = text.strip_prefix('@') {
        return Timestamp::from_second(seconds.parse().ok()?).ok();
    }
    let ago = || {
        let one = ["a ", "an ", "last "]
            .into_iter()
            .find_map(|it| text.strip_prefix(it));
        let span: Span = one
            .map_or(text.to_owned(), |unit| format!("1 {unit}"))
            .parse()
            .ok()?;
        Some(now.checked_sub(span.abs()).ok()?.timestamp())
    };
    // As a span, 14:30:00 would be so many hours, minutes and seconds.
    let may_be_span = !text.contains(':') && !text.starts_with('+');
    // As git and `date -R` print times.
    let with_offset = [
        "%Y-%m-%d %H:%M:%S %z",
        "%a %b %d %H:%M:%S %Y %z",
        "%a, %d %b %Y %H:%M:%S %z",
    ];
    let printed = || {
        with_offset
            .iter()
            .find_map(|form| Timestamp::strptime(form, text).ok())
    };
    text.parse()
        .ok()
        .or_else(printed)
        .or_else(|| may_be_span.then(ago)?)
}

/// What comes before the time of day that `text` ends in, if it does.
fn split_time(text: &str) -> (&str, Option<Time>) {
    let is_cut = |&(at, sign): &(usize, &str)| {
        sign == " " || text[..at].ends_with(|c: char| c.is_ascii_digit())
    };
    let cuts = text
        .match_indices([' ', 't'])
        .filter(is_cut)
        .map(|(at, _)| (&text[..at], &text[at + 1..]));
    let mut splits = [("", text)].into_iter().chain(cuts);
    let found = splits.find_map(|(date, time)| Some((date.trim_end(), time_of_day(time)?)));
    match found {
        Some((date, time)) => (date.strip_suffix(" at").unwrap_or(date), Some(time)),
        None => (text, None),
    }
}

fn time_of_day(text: &str) -> Option<Time> {
    let forms = [
        "%H:%M",
        "%H:%M:%S%.f",
        "%I%p",
        "%I %p",
        "%I:%M%p",
        "%I:%M %p",
    ];
    let noon = (text == "noon").then_some(Time::constant(12, 0, 0, 0));
    noon.or_else(|| {
        forms
            .iter()
            .find_map(|form| Time::strptime(form, text).ok())
    })
}

/// A day with no year, or a weekday, is the last such day.
fn day(text: &str, today: Date) -> Result<Date, String> {
    let text = &text.replace(',', "");
    let dated = |text: &str| {
        let forms = [
            "%Y-%m-%d", "%Y/%m/%d", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y",
        ];
        let mut dates = forms
            .iter()
            .filter_map(|form| Date::strptime(form, text).ok());
        dates.find(|date| date.year() >= 1000)
    };
    let yearless = || {
        let mut dates =
            (0..=8).filter_map(|back| dated(&format!("{text} {}", today.year() - back)));
        dates.find(|date| *date <= today)
    };
    let found = match (&**text, weekday(text.strip_prefix("last ").unwrap_or(text))) {
        ("today", _) => Some(today),
        ("yesterday", _) => today.checked_sub(1.day()).ok(),
        (_, Some(named)) if named == today.weekday() && !text.starts_with("last ") => {
            return Err(format!(
                "that could be today or a week ago; write today or 'last {text}'"
            ));
        }
        (_, Some(named)) => today.nth_weekday(-1, named).ok(),
        _ => dated(text).or_else(yearless),
    };
    found.ok_or_else(|| {
        let numbers = Vec::from_iter(text.split(['/', '.', '-']));
        let is_short_number = |part: &&str| part.len() <= 2 && part.parse::<u8>().is_ok();
        match numbers.get(..2) {
            Some(first_two) if first_two.iter().all(is_short_number) => {
                "the day and the month could be either way round; write year-month-day, as in 2026-03-02".to_owned()
            }
            _ => FORMS.to_owned(),
        }
    })
}

fn weekday(text: &str) -> Option<Weekday> {
    let mut forms = ["%A", "%a"].into_iter();
    forms.find_map(|form| strtime::parse(form, text).ok()?.weekday())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Read on Thursday 2 April 2026 at 15:00 in Berlin, whose clocks went forward on 29 March.
    fn read(text: &str) -> Result<When, String> {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        When::read(text, &utc("2026-04-02T13:00").to_zoned_datetime(zone))
    }

    fn utc(text: &str) -> Timestamp {
        format!("{text}Z").parse().unwrap()
    }

    #[test]
    fn a_time_is_local_unless_it_says_otherwise() {
        for (text, meant) in [
            ("now", "2026-04-02T13:00"),
            ("2h", "2026-04-02T11:00"),
            ("-90m", "2026-04-02T11:30"),
            ("an hour ago", "2026-04-02T12:00"),
            ("3 days ago", "2026-03-30T13:00"),
            ("1 week ago", "2026-03-26T14:00"),
            ("14:30", "2026-04-02T12:30"),
            ("9:05:07", "2026-04-02T07:05:07"),
            ("2pm", "2026-04-02T12:00"),
            ("yesterday 11:15 PM", "2026-04-01T21:15"),
            ("Tuesday at noon", "2026-03-31T10:00"),
            ("sat 9am", "2026-03-28T08:00"),
            ("2026-03-02 14:30", "2026-03-02T13:30"),
            ("2026-03-02T14:30:05", "2026-03-02T13:30:05"),
            ("2026-03-02 14:30 UTC", "2026-03-02T14:30"),
            ("2026-03-02T03:12:09.114Z", "2026-03-02T03:12:09.114"),
            ("2026-03-29T02:30:00-05:00", "2026-03-29T07:30"),
            ("2026-03-02 14:30:00 +0100", "2026-03-02T13:30"),
            ("Mon Mar 2 14:30:00 2026 +0100", "2026-03-02T13:30"),
            ("Mon, 02 Mar 2026 14:30:00 +0100", "2026-03-02T13:30"),
            ("last week", "2026-03-26T14:00"),
            ("@86400", "1970-01-02T00:00"),
        ] {
            assert_eq!(
                read(text),
                Ok(When::between(utc(meant), utc(meant))),
                "{text}"
            );
        }
    }

    #[test]
    fn a_day_lasts_from_midnight_to_midnight() {
        for (text, start, next) in [
            ("today", "2026-04-01T22:00", "2026-04-02T22:00"),
            ("yesterday", "2026-03-31T22:00", "2026-04-01T22:00"),
            ("sunday", "2026-03-28T23:00", "2026-03-29T22:00"),
            ("last thursday", "2026-03-25T23:00", "2026-03-26T23:00"),
            ("2026-03-02", "2026-03-01T23:00", "2026-03-02T23:00"),
            ("March 2, 2026", "2026-03-01T23:00", "2026-03-02T23:00"),
            ("24 dec", "2025-12-23T23:00", "2025-12-24T23:00"),
        ] {
            let day = When::between(utc(start), utc(next) - 1.nanosecond());
            assert_eq!(read(text), Ok(day), "{text}");
        }
    }

    #[test]
    fn a_number_is_an_event() {
        for text in ["41", "#41"] {
            assert_eq!(read(text).unwrap().end, Moment::After(41));
        }
    }

    #[test]
    fn what_could_mean_two_things_or_none_is_explained() {
        for (text, advice) in [
            ("03/04/2026", "year-month-day"),
            ("3.4.26", "year-month-day"),
            ("26-03-02", "year-month-day"),
            ("thursday", "'last thursday'"),
            ("23:00", "'yesterday 23:00'"),
            ("2026-03-29 02:30", "add its offset"),
            ("2025-10-26 02:30", "add its offset"),
            ("2026-02-30", "such as"),
            ("9999-12-31", "such as"),
            ("99999 years ago", "such as"),
            ("tömorrow", "such as"),
            ("", "such as"),
        ] {
            let message = read(text).unwrap_err();
            assert!(message.contains(advice), "{text}: {message}");
        }
    }
}
