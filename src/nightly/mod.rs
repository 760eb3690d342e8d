//! The night's stages, in order.
