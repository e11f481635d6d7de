//! One contract for both queues, and what only NATS can go through.

mod board;
mod contract;
mod messages;
mod outages;
mod security;
mod support;
