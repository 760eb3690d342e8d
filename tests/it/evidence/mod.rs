//! `lift` and `gate`.
