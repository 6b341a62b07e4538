//! Server and client for mixprops over a Unix socket.
