//! Who makes a change, and why.

/// Who makes a change, and why.
#[derive(Clone, Debug, Default)]
pub struct Origin {
    /// Such as `operator:uid-1000`.
    pub actor: String,
    /// The caller's reason.
    pub cause: Option<String>,
    /// Who let a hand edit through.
    pub acknowledged_by: Option<String>,
    /// Who ran the command that made a hand edit.
    pub edited_by: Option<String>,
    /// The user who had logged in, if the caller or the command ran as another.
    pub login: Option<String>,
}

impl Origin {
    /// The most that a cause may hold.
    pub const MAX_CAUSE_BYTES: usize = 1024;

    /// The cause of a hand edit whose author gave none.
    pub const HAND_EDIT: &str = "external_edit_detected";

    /// The origin of a hand edit.
    pub fn hand_edit(acknowledged_by: Option<String>) -> Self {
        Self {
            actor: "daemon:reconciliation".to_owned(),
            cause: Some(Self::HAND_EDIT.to_owned()),
            acknowledged_by,
            ..Self::default()
        }
    }
}
