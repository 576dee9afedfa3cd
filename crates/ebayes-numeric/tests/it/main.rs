//! The numerical machinery, against closed forms.

mod diagnostics;
