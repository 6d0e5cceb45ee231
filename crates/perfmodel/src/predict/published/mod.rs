//! The regression of Rizvandi 2013: the polynomial of chapter 8, and the choice of parameters in
//! section 6.3.2. Its measures of error are in [`Accuracy`](crate::Accuracy).

mod f_tests;
mod selection;

pub use crate::predict::methods::polynomial::Polynomial;
pub use selection::{correlations, p_values, select_by_correlation, select_by_p_value};
