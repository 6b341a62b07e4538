//! Every mistake that we can name in a text, with its message and its hint.

use super::{Error, ErrorKind};
use crate::syntax::MAX_DEPTH;

macro_rules! slips {
    ($($kind:ident { $($slip:ident: $message:literal, $hint:literal;)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Slip {
            $($($slip,)*)*
        }

        impl From<Slip> for Error {
            fn from(slip: Slip) -> Self {
                let (kind, message, hint) = match slip {
                    $($(Slip::$slip => (ErrorKind::$kind, $message, $hint),)*)*
                };
                let mut error = Self::of(kind, message);
                error.0.hint = Some(hint.into());
                error
            }
        }
    };
}

const _: () = assert!(MAX_DEPTH == 200, "a message below names the limit");

slips! {
    Encoding {
        Utf16: "the file is UTF-16, not UTF-8", "save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`";
        NotUtf8: "the text is not valid UTF-8", "save the file as UTF-8; `iconv -f WINDOWS-1252 -t UTF-8` converts Latin-1";
    }
    Code {
        Interpolation: "`${` starts an interpolation, which data cannot hold", "write the text out, or type `\\${` to keep these characters";
        HeredocCommand: "`$(` in a heredoc is a command substitution, which data cannot hold", "type `\\$(` to keep these characters";
        HomeExpansion: "a leading `~` is home expansion, which data cannot hold", "write the full path, or type `\\~` to keep the tilde";
    }
    Syntax {
        LeadingZero: "a number with a leading zero is ambiguous", "drop the zero, start with `0o` for octal, or put it in double quotes";
        NotANumber: "this is not a number, so it needs quotes", "put the whole value in double quotes, or write a plain number with no unit";
        RadixDigit: "a digit is missing or does not belong to this base", "`0x` takes 0-9 and a-f, `0o` takes 0-7, `0b` takes 0 and 1";
        NumberRange: "this number is out of range", "write a smaller number, or put it in double quotes";
        Surrogate: "this escape is half of a surrogate pair", "write the character itself, or its whole code point, as in `\\u{1F600}`";
        CodePoint: "this escape is not a Unicode code point", "write 1 to 6 hex digits, at most `\\u{10FFFF}`, or type `\\\\` for a backslash";
    }
    Limit {
        TooDeep: "the nesting goes past the limit of 200 levels", "flatten the data";
    }
}
