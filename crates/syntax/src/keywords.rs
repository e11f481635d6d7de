//! Words that belong to a language rather than to a program.

use crate::language::language;
use crate::listed;

const EVERYWHERE: &str = "if else for while return break true false";
const RUST: &str = "as async await const continue crate dyn enum extern fn impl in let loop match mod \
    move mut pub ref self Self static struct super trait type unsafe use where bool char str u8 u16 \
    u32 u64 u128 usize i8 i16 i32 i64 i128 isize f32 f64 String Vec Box Option Some None Result Ok Err";
const PYTHON: &str = "and as assert async await class continue def del elif except finally from global \
    import in is lambda nonlocal not or pass raise try with yield None True False self cls int float \
    complex str bytes bool list dict set frozenset tuple object type";
const JAVASCRIPT: &str = "abstract as async await case catch class const constructor continue debugger \
    declare default delete do enum export extends finally from function implements import in infer \
    instanceof interface keyof let namespace new null of private protected public readonly satisfies \
    static super switch this throw try type typeof undefined var void with yield any bigint boolean \
    never number object string symbol unknown Array Boolean Error Map Number Object Promise Record Set String";
const GO: &str = "case chan const continue default defer fallthrough func go goto import interface map \
    package range select struct switch type var nil iota any bool byte comparable complex64 complex128 \
    error float32 float64 int int8 int16 int32 int64 rune string uint uint8 uint16 uint32 uint64 uintptr";
const JAVA: &str = "abstract assert case catch class continue default do enum extends final finally \
    implements import instanceof interface native new null package permits private protected public \
    record sealed static super switch synchronized this throw throws transient try var volatile yield \
    boolean byte char double float int long short void Boolean Double Integer Long Object String";
const C_SHARP: &str = "abstract as async await base case catch checked class const continue default \
    delegate do enum event explicit extern finally fixed foreach get goto implicit in init interface \
    internal is lock nameof namespace new null operator out override params partial private protected \
    public readonly record ref sealed set sizeof stackalloc static struct switch this throw try typeof \
    unchecked unsafe using var virtual volatile where yield bool byte char decimal double dynamic float \
    int long nint nuint object sbyte short string uint ulong ushort void";
const RUBY: &str = "alias and begin case class def defined do elsif end ensure in module next nil not \
    or redo rescue retry self super then undef unless until when yield private protected public \
    Array Float Hash Integer Object String Symbol";
const C: &str = "auto case const continue default do enum extern goto inline register restrict sizeof \
    static struct switch typedef union volatile define elif endif ifdef ifndef include pragma NULL \
    bool char double float int long short signed unsigned void size_t ssize_t int8_t int16_t int32_t \
    int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t wchar_t";
const CPP: &str = "alignas alignof catch class co_await co_return co_yield concept const_cast consteval \
    constexpr constinit decltype delete dynamic_cast explicit final friend mutable namespace new \
    noexcept nullptr operator override private protected public reinterpret_cast requires static_assert \
    static_cast std template this throw try typeid typename using virtual";
const OTHERS: &str = "and as async await case catch class const continue def default do done elif elseif \
    end enum esac extends fi final finally fn foreach fun func function guard implements import in \
    interface is let local match new nil not null object or override package private protected public \
    self static struct super switch then this throw trait try use val var when bool boolean double \
    float int string void Any Bool Boolean Double Float Int Long String Unit";

/// Whether `word` is reserved, or names a built-in type, in the language of `path`.
pub fn is_keyword(path: &str, word: &str) -> bool {
    let lists: &[&str] = match language(path).unwrap_or_default() {
        "Rust" => &[RUST],
        "Python" => &[PYTHON],
        "JavaScript" | "TypeScript" | "Svelte" | "Vue" => &[JAVASCRIPT],
        "Go" => &[GO],
        "Java" => &[JAVA],
        "C#" => &[C_SHARP],
        "Ruby" => &[RUBY],
        "C" if path.ends_with(".c") => &[C],
        "C" | "C++" | "Objective-C" => &[C, CPP],
        _ => &[OTHERS],
    };
    listed(EVERYWHERE, word) || lists.iter().any(|list| listed(list, word))
}
