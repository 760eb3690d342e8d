//! An HTTP server on loopback whose replies a test scripts.
