//! Reference results, identities and awkward input.
