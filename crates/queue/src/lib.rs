//! Carries jobs, claims and results between the roles.
