//! One agent's own skills folder.
