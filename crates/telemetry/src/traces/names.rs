//! Every attribute that a span can have. The GenAI names are not yet stable, so they are spelt here alone.

#[derive(Clone, Copy, Debug)]
pub struct Name(pub(super) &'static str);

pub(super) const REVIEW: Name = Name("conclave.review.id");
pub(super) const PASS: Name = Name("conclave.job.pass");
pub(super) const BUNDLE: Name = Name("conclave.job.bundle");
pub(super) const ROUND: Name = Name("conclave.job.round");
pub(super) const ERROR_TYPE: Name = Name("error.type");

pub const ATTEMPT: Name = Name("conclave.attempt");
pub const STATE: Name = Name("conclave.review.state");

pub const HTTP_METHOD: Name = Name("http.request.method");
pub const HTTP_ROUTE: Name = Name("http.route");
pub const RPC_SYSTEM: Name = Name("rpc.system.name");
pub const RPC_METHOD: Name = Name("rpc.method");

pub const OPERATION: Name = Name("gen_ai.operation.name");
pub const PROVIDER: Name = Name("gen_ai.provider.name");
pub const MODEL: Name = Name("gen_ai.request.model");
pub const MAX_TOKENS: Name = Name("gen_ai.request.max_tokens");
pub const FINISH_REASONS: Name = Name("gen_ai.response.finish_reasons");
/// Cached or not.
pub const INPUT_TOKENS: Name = Name("gen_ai.usage.input_tokens");
pub const OUTPUT_TOKENS: Name = Name("gen_ai.usage.output_tokens");
pub const CACHE_READ_TOKENS: Name = Name("gen_ai.usage.cache_read.input_tokens");
pub const CACHE_WRITE_TOKENS: Name = Name("gen_ai.usage.cache_write.input_tokens");
