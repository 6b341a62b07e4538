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
        Utf16: "the file is UTF-16, not UTF-8",
            "save it as UTF-8, or convert it with `iconv -f UTF-16 -t UTF-8`";
        NotUtf8: "the text is not valid UTF-8",
            "save the file as UTF-8; `iconv -f WINDOWS-1252 -t UTF-8` converts Latin-1";
        Nul: "there is a NUL byte here, so the file is damaged or is not text",
            "put back a good copy; a crash or a full disk can leave a file like this";
    }
    Code {
        Variable: "`$` starts a variable, which data cannot hold",
            "write the value itself, or put the text in double quotes";
        BracedVariable: "`${` names a variable, which data cannot hold",
            "write the value itself, or keep these characters as \"\\${…}\"";
        Tilde: "a `~` without quotes is not a value",
            "write the full path in double quotes, \"\\~…\" to keep the tilde, or `nil` for none";
        Command: "`$(` starts a command substitution, which data cannot hold",
            "write the command's output, or put the text in double quotes";
        Interpolation: "`${` starts an interpolation, which data cannot hold",
            "write the text out, or type `\\${` to keep these characters";
        HeredocCommand: "`$(` in a heredoc is a command substitution, which data cannot hold",
            "type `\\$(` to keep these characters";
        HomeExpansion: "a leading `~` is home expansion, which data cannot hold",
            "write the full path, or type `\\~` to keep the tilde";
        Call: "this is a function call, which data cannot hold",
            "write its result, or put the text in double quotes";
        Function: "this defines a function, which data cannot hold",
            "write a value, or put the word in double quotes";
        Send: "`send` sends a message, which data cannot do",
            "write a value, or put the word in double quotes";
        Shell: "`sh` runs a command, which data cannot do",
            "write a value, or put the word in double quotes";
        Emit: "`emit` publishes an event, which data cannot do",
            "write a value, or put the text in double quotes";
        Parentheses: "parentheses make an expression, which data cannot hold",
            "remove them, or use [ ] for a list";
        Operator: "this operator makes an expression, which data cannot hold",
            "write the result, or put the whole value in double quotes";
    }
    Syntax {
        LeadingZero: "a number with a leading zero is ambiguous",
            "drop the zero, start with `0o` for octal, or put it in double quotes";
        NotANumber: "this is not a plain number, so it needs quotes",
            "put the whole value in double quotes, or write the number alone";
        RadixDigit: "a digit is missing or does not belong to this base",
            "`0x` takes 0-9 and a-f, `0o` takes 0-7, `0b` takes 0 and 1";
        NumberRange: "this number is out of range",
            "write a smaller number, or put it in double quotes";
        DecimalComma: "this looks like a number with a comma in it",
            "use `.` for decimals and `_` for thousands, or [ ] for a list";
        Plus: "a number takes no plus sign",
            "remove the `+`, or put the value in double quotes";
        Minus: "a minus sign must be followed by a number",
            "put the whole value in double quotes";
        NeedsQuotes: "this value is more than one plain word, so it needs quotes",
            "put the whole value in double quotes";
        KeyNeedsQuotes: "this key is not one plain word, so it needs quotes",
            "put the key in double quotes";
        NumberKey: "a key that starts with a digit needs quotes",
            "put the key in double quotes";
        CurlyQuote: "curly quotes do not make a string",
            "retype them as straight quotes: \"";
        CurlyClose: "curly quotes do not close a string",
            "retype the last one as a straight quote";
        NoBreakSpace: "this is a no-break space, which only looks like a space",
            "delete it and type an ordinary space";
        Invisible: "there is an invisible or control character here",
            "delete it, or retype the line";
        CarriageReturn: "this line ends in a carriage return alone, as on an old Mac",
            "save the file with LF or CRLF line endings";
        UnclosedString: "this string is never closed",
            "add the closing quote; a backslash right before it must be doubled";
        InnerQuote: "the string ends at this quote, but more text follows",
            "put a backslash before a quote that is part of the text";
        Surrogate: "this escape is half of a surrogate pair",
            "write the character itself, or its whole code point, as in `\\u{1F600}`";
        CodePoint: "this escape is not a Unicode code point",
            "write 1 to 6 hex digits, at most `\\u{10FFFF}`, or type `\\\\` for a backslash";
        HeredocTag: "this heredoc has no tag",
            "put a word right after `<<`, as in `<<END`, and end with a line of that word";
        AfterHeredocTag: "there is text after the heredoc's tag",
            "start the text on the next line; only a `--` comment may follow the tag";
        UnclosedHeredoc: "this heredoc is never closed",
            "end it with a line that holds only its tag; a comma goes on the line after";
        UnclosedList: "this list is never closed", "add `]` after its last item";
        UnclosedMap: "this map is never closed", "add `}` after its last entry";
        BraceClosesList: "this is the wrong bracket to close a list", "replace it with `]`";
        BracketClosesMap: "this is the wrong bracket to close a map", "replace it with `}`";
        StrayCloser: "this bracket closes nothing",
            "remove it, or add the opening bracket that it belongs to";
        MissingComma: "a comma is missing after this entry",
            "add `,` here; inside { } and [ ] a new line is not enough";
        SharedLine: "a comma is missing between two entries on one line",
            "add `,` here";
        CommaAfterHeredoc: "a comma is missing after this heredoc",
            "put `,` on the line below the closing tag";
        StrayComma: "there is no entry before this comma", "remove the comma";
        Semicolon: "a semicolon does not separate entries",
            "use a comma; for a comment, use `#`";
        SlashComment: "comments start with `#` or `--`",
            "start each line of the comment with `#`";
        MissingValue: "this key has no value",
            "add a value after the colon: `nil` for none, \"\" for no text, { } around nested keys";
        ValueIsComment: "this key has no value, because what follows it is a comment",
            "put a value that starts with `#` or `--` in double quotes";
        MissingKey: "a key is missing here",
            "write `key: value`, or put several values in [ ]";
        MissingColon: "a colon is missing after this key", "write `key: value`";
        EqualsSign: "a key and its value are joined by a colon, not `=`",
            "replace `=` with `:`";
        KeyInList: "a list holds values, not keys",
            "put { } around this entry, or use { } in place of [ ]";
        AfterValue: "there is more text after the value",
            "remove it, move it inside the quotes, or start a comment with `#`";
        DashList: "lists use brackets, not dashes",
            "write the items as [\"one\", \"two\"]";
        Section: "Mix has no [section] headings",
            "write `name: {`, then the entries with commas, then `}`";
        LoneScalar: "a document must be a map or a list, not a lone value",
            "write `key: value`, or put the value in [ ]";
        AfterEnd: "there is text after the end of the document",
            "move it inside the outer brackets, or remove it";
        Conflict: "this is a merge conflict marker",
            "keep one side, and delete the <<<<<<<, ======= and >>>>>>> lines";
    }
    DuplicateKey {
        Duplicate: "this key appears twice in the same map", "remove or rename one of them";
    }
    Limit {
        TooDeep: "the nesting goes past the limit of 200 levels", "flatten the data";
        TooMany: "checking stopped here, after 100 errors", "fix those above, then check again";
    }
    Warning {
        LooksLikeNil: "this word is read as a string, not as no value",
            "write `nil`, or put it in double quotes if you mean the text";
        LooksLikeBool: "this word is read as a string, not as a boolean",
            "write `true` or `false` in lower case, or put it in double quotes if you mean the text";
        LooksLikeFloat: "this word is read as a string, as Mix has no infinity or NaN",
            "write a number, or put it in double quotes if you mean the text";
        LooksLikeDashList: "this is read as a negative number, not as a list",
            "use [ ] for a list, or remove the space after the minus sign";
        LeadingComma: "Mix's own parser refuses a top-level line that starts with a comma",
            "remove the comma; outside brackets a new line is enough";
        Rounded: "this integer needs more than 64 bits, so it is rounded to a float",
            "put it in double quotes to keep every digit";
    }
}
