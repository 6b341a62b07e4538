//! What goes wrong when a daemon shares a file with a person, tried on a running daemon in both
//! formats. The ignored tests need vim, nano, tmux, git, faketime, root or a mount namespace.

mod access;
mod damage;
mod editors;
mod links;
mod mistakes;
mod mounts;
mod saving;
mod secrets;
mod site;
mod stale;
mod text;
mod watching;
