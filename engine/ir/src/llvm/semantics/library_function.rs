//! The functions of the C and C++ runtimes, with their signatures and memory effects. LLVM's counterpart is
//! `TargetLibraryInfo`.
//!
//! `std/prototypes` has an independent list, so that the verifier does not share the mistakes of the passes.

use crate::{Type, TypeKind};

/// The type of a library function's parameter or result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CType {
    Void,
    Ptr,
    Int,
    /// `size_t` or `ssize_t`.
    Size,
    /// Any other integer type, such as `long` or `off_t`.
    AnyInt,
    /// Any floating-point type.
    Float,
    /// `...`, as the last parameter.
    Varargs,
}

impl CType {
    /// Returns the type on a target with 64-bit pointers, or `None` for `AnyInt`, `Float` and `Varargs`.
    pub const fn to_lp64_type(self) -> Option<Type> {
        match self {
            CType::Void => Some(Type::VOID),
            CType::Ptr => Some(Type::PTR),
            CType::Int => Some(Type::I32),
            CType::Size => Some(Type::I64),
            CType::AnyInt | CType::Float | CType::Varargs => None,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct LibrarySignature {
    pub result: CType,
    pub parameters: &'static [CType],
}

impl LibrarySignature {
    /// Returns whether the function type `ty` has these parameters. Integers of any width match.
    pub fn matches_parameters(&self, ty: Type) -> bool {
        let TypeKind::Function { params, variadic, .. } = ty.kind() else { return false };
        let is_match = |(expected, actual): (&CType, &Type)| match expected {
            CType::Ptr => matches!(actual.kind(), TypeKind::Ptr(_)),
            CType::Int | CType::Size | CType::AnyInt => matches!(actual.kind(), TypeKind::Int(_)),
            CType::Float => matches!(actual.kind(), TypeKind::Float(_)),
            CType::Void | CType::Varargs => false,
        };
        *variadic == self.parameters.ends_with(&[CType::Varargs])
            && params.len() + usize::from(*variadic) == self.parameters.len()
            && self.parameters.iter().zip(params.iter()).all(is_match)
    }
}

// The properties in the table. A function without one may still have it: the table claims only what is relied on.
const NO_CAPTURE: u8 = 1;
const WILL_RETURN: u8 = 1 << 1;
const RETURNS_FIRST: u8 = 1 << 2;
const READ_ONLY: u8 = 1 << 3;
const NOT_BUILTIN: u8 = 1 << 4;
/// It has variants for `float` and `long double`, with the suffixes `f` and `l`.
const MATH: u8 = 1 << 5;
const COMPUTES: u8 = NO_CAPTURE | WILL_RETURN;
const READS: u8 = COMPUTES | READ_ONLY;

impl LibraryFunction {
    /// Returns the function that a symbol called `name` refers to. Unlike [`Self::from_name`], it also accepts
    /// glibc's `__isoc99_` and `__isoc23_` prefixes, `sinf`, `sinl` and `__sin_finite`, and every standard overload
    /// of `new` and `delete`, whose signature may have more parameters.
    pub fn from_symbol(name: &str) -> Option<LibraryFunction> {
        let name = name.trim_start_matches("__isoc99_").trim_start_matches("__isoc23_");
        if name.starts_with("__cxa_find_matching_catch_") {
            return Some(Self::CxaFindMatchingCatch);
        }
        Self::from_name(name)
            .or_else(|| Self::from_math_name(name))
            .or_else(|| Self::from_operator_name(name))
    }

    fn from_math_name(name: &str) -> Option<LibraryFunction> {
        let name = name.strip_prefix("__").map_or(name, |name| name.trim_end_matches("_finite"));
        let stems = [Some(name), name.strip_suffix(['f', 'l'])].into_iter().flatten();
        stems.filter_map(Self::from_name).find(|function| function.has(MATH))
    }

    /// Accepts the Itanium manglings that have at most a size, an alignment and `std::nothrow`.
    fn from_operator_name(name: &str) -> Option<LibraryFunction> {
        let (prefix, rest) = name.split_at_checked(4)?;
        let (function, extra_parameters) = match prefix {
            "_Znw" => (Self::OperatorNew, rest.strip_prefix(['m', 'j'])?),
            "_Zna" => (Self::OperatorNewArray, rest.strip_prefix(['m', 'j'])?),
            "_Zdl" => (Self::OperatorDelete, rest.strip_prefix("Pv")?.trim_start_matches(['m', 'j'])),
            "_Zda" => (Self::OperatorDeleteArray, rest.strip_prefix("Pv")?.trim_start_matches(['m', 'j'])),
            _ => return None,
        };
        let unknown =
            extra_parameters.trim_start_matches("St11align_val_t").trim_start_matches("RKSt9nothrow_t");
        unknown.is_empty().then_some(function)
    }

    /// Returns whether a compiler may infer attributes for a declaration called `name`. This includes large-file
    /// variants such as `stat64`, and every name with the prefix `__isoc` or `__cxa_`.
    pub fn is_builtin_name(name: &str) -> bool {
        let function = Self::from_symbol(name).or_else(|| Self::from_name(name.trim_end_matches("64")));
        name.starts_with("__isoc")
            || name.starts_with("__cxa_")
            || function.is_some_and(|function| !function.has(NOT_BUILTIN))
    }

    /// Returns whether it retains no pointer argument. Its result is then based on no argument either, unless
    /// [`Self::returns_first_argument`].
    pub const fn captures_no_argument(self) -> bool {
        self.has(NO_CAPTURE)
    }

    /// Returns whether its result may be based on its first argument.
    pub const fn returns_first_argument(self) -> bool {
        self.has(RETURNS_FIRST)
    }

    /// Returns whether it neither writes through a pointer argument nor retains one.
    pub const fn only_reads_arguments(self) -> bool {
        self.has(READ_ONLY)
    }

    /// Returns whether it never blocks, throws or calls `longjmp`.
    pub const fn always_returns(self) -> bool {
        self.has(WILL_RETURN)
    }

    const fn has(self, property: u8) -> bool {
        self.get_properties() & property != 0
    }
}

/// Each row is `(parameters) -> result [properties]:`, then the variants with their names and aliases.
macro_rules! library_functions {
    ($(($($parameter:ident),*) -> $result:ident [$($property:ident)*]:
        $($variant:ident = $name:literal $(| $alias:literal)*),+;)*) => {
        /// A function of the C library, the C++ runtime or Emscripten's runtime.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        pub enum LibraryFunction {
            $($($variant,)+)*
        }

        impl LibraryFunction {
            pub const ALL: &[LibraryFunction] = &[$($(Self::$variant,)+)*];

            pub const fn name(self) -> &'static str {
                match self {
                    $($(Self::$variant => $name,)+)*
                }
            }

            /// Returns the function that has exactly `name` as its name or as an alias.
            pub fn from_name(name: &str) -> Option<LibraryFunction> {
                match name {
                    $($($name $(| $alias)* => Some(Self::$variant),)+)*
                    _ => None,
                }
            }

            pub const fn signature(self) -> LibrarySignature {
                match self {
                    $($(Self::$variant)|+ => {
                        LibrarySignature { result: CType::$result, parameters: &[$(CType::$parameter),*] }
                    })*
                }
            }

            const fn get_properties(self) -> u8 {
                match self {
                    $($(Self::$variant)|+ => 0 $(| $property)*,)*
                }
            }
        }
    };
}

library_functions! {
    // The heap.
    (Size) -> Ptr []: Malloc = "malloc", Valloc = "valloc", Pvalloc = "pvalloc";
    (Size, Size) -> Ptr []: Calloc = "calloc", AlignedAlloc = "aligned_alloc", Memalign = "memalign";
    (Ptr, Size, Size) -> Int []: PosixMemalign = "posix_memalign";
    (Ptr, Size) -> Ptr []: Realloc = "realloc", Reallocf = "reallocf";
    (Ptr, Size, Size) -> Ptr []: Reallocarray = "reallocarray";
    (Ptr) -> Void []: Free = "free", OperatorDelete = "_ZdlPv", OperatorDeleteArray = "_ZdaPv";
    (Size) -> Ptr []: OperatorNew = "_Znwm", OperatorNewArray = "_Znam";

    // Strings and memory.
    (Ptr) -> Size [READS]: Strlen = "strlen", Wcslen = "wcslen";
    (Ptr, Size) -> Size [READS]: Strnlen = "strnlen";
    (Ptr, Ptr) -> Int [READS]: Strcmp = "strcmp", Strcasecmp = "strcasecmp", Strcoll = "strcoll";
    (Ptr, Ptr, Size) -> Int [READS]: Strncmp = "strncmp", Strncasecmp = "strncasecmp", Memcmp = "memcmp",
        Bcmp = "bcmp";
    (Ptr, Ptr) -> Size [READS]: Strspn = "strspn", Strcspn = "strcspn";
    (Ptr) -> Ptr [READS]: Strdup = "strdup", Getenv = "getenv";
    (Ptr, Size) -> Ptr [READS]: Strndup = "strndup";
    (Ptr, Ptr, Size) -> Size [COMPUTES]: Strxfrm = "strxfrm", Strlcpy = "strlcpy", Strlcat = "strlcat";
    (Ptr, Ptr, Size) -> Size [COMPUTES NOT_BUILTIN]: Mbstowcs = "mbstowcs", Wcstombs = "wcstombs";
    (Ptr, Size) -> Void [COMPUTES]: Bzero = "bzero";
    (Ptr, Size) -> Void [COMPUTES NOT_BUILTIN]: ExplicitBzero = "explicit_bzero";
    (Ptr, Ptr, Size) -> Void []: Bcopy = "bcopy";
    (Ptr, Ptr, Size) -> Ptr [COMPUTES RETURNS_FIRST]: Memcpy = "memcpy", Memmove = "memmove",
        Mempcpy = "mempcpy", Strncpy = "strncpy", Stpncpy = "stpncpy", Strncat = "strncat";
    (Ptr, Int, Size) -> Ptr [COMPUTES RETURNS_FIRST]: Memset = "memset";
    (Ptr, Ptr, Int, Size) -> Ptr [COMPUTES RETURNS_FIRST]: Memccpy = "memccpy";
    (Ptr, Ptr) -> Ptr [COMPUTES RETURNS_FIRST]: Strcpy = "strcpy", Stpcpy = "stpcpy", Strcat = "strcat";
    (Ptr, Int, Size) -> Ptr [READS RETURNS_FIRST]: Memchr = "memchr", Memrchr = "memrchr";
    (Ptr, Ptr) -> Ptr [READS RETURNS_FIRST]: Strstr = "strstr", Strpbrk = "strpbrk";
    (Ptr, Int) -> Ptr [READS RETURNS_FIRST]: Strchr = "strchr", Strrchr = "strrchr";
    (Ptr, Ptr) -> Ptr []: Strtok = "strtok";
    (Ptr, Ptr, Ptr) -> Ptr []: StrtokR = "strtok_r";
    (Int) -> Ptr []: Strerror = "strerror";

    // Characters.
    (Int) -> Int []: Tolower = "tolower", Toupper = "toupper", Isascii = "isascii", Toascii = "toascii",
        Isupper = "isupper", Islower = "islower", Isalpha = "isalpha", Isdigit = "isdigit",
        Isxdigit = "isxdigit", Isspace = "isspace", Isprint = "isprint", Isgraph = "isgraph",
        Isblank = "isblank", Iscntrl = "iscntrl", Ispunct = "ispunct", Isalnum = "isalnum";
    () -> Ptr []: CtypeBLoc = "__ctype_b_loc", CtypeTolowerLoc = "__ctype_tolower_loc",
        CtypeToupperLoc = "__ctype_toupper_loc";

    // Integers, conversions and sorting.
    (Int) -> Int []: Abs = "abs", Ffs = "ffs", Fls = "fls", Htonl = "htonl", Ntohl = "ntohl";
    (AnyInt) -> AnyInt []: Labs = "labs" | "llabs", Htons = "htons", Ntohs = "ntohs";
    (AnyInt) -> Int []: Ffsl = "ffsl" | "ffsll", Flsl = "flsl" | "flsll";
    (Ptr) -> Int [READS]: Atoi = "atoi";
    (Ptr) -> AnyInt [READS]: Atol = "atol", Atoll = "atoll";
    (Ptr) -> Float [READS]: Atof = "atof";
    (Ptr, Ptr, Int) -> AnyInt []: Strtol = "strtol", Strtoll = "strtoll", Strtoimax = "strtoimax",
        Strtoul = "strtoul", Strtoull = "strtoull", Strtoumax = "strtoumax";
    (Ptr, Ptr) -> Float []: Strtod = "strtod";
    (Ptr, Ptr) -> Float [COMPUTES]: Strtof = "strtof", Strtold = "strtold";
    (Ptr, Size, Size, Ptr) -> Void []: Qsort = "qsort";
    (Ptr, Ptr, Size, Size, Ptr) -> Ptr []: Bsearch = "bsearch";

    // Formatted input and output.
    (Ptr, Varargs) -> Int [NO_CAPTURE]: Printf = "printf" | "iprintf" | "__small_printf", Scanf = "scanf";
    (Ptr, Ptr, Varargs) -> Int [NO_CAPTURE]: Fprintf = "fprintf" | "fiprintf" | "__small_fprintf",
        Fscanf = "fscanf";
    (Int, Ptr, Varargs) -> Int [NO_CAPTURE NOT_BUILTIN]: Dprintf = "dprintf";
    (Ptr, Ptr, Varargs) -> Int [COMPUTES]: Sprintf = "sprintf" | "siprintf" | "__small_sprintf",
        Sscanf = "sscanf";
    (Ptr, Size, Ptr, Varargs) -> Int [COMPUTES]: Snprintf = "snprintf";
    (Int, Ptr, Varargs) -> Int [NO_CAPTURE]: PrintfChk = "__printf_chk";
    (Ptr, Int, Ptr, Varargs) -> Int [NO_CAPTURE]: FprintfChk = "__fprintf_chk";
    (Ptr, Int, Size, Ptr, Varargs) -> Int [COMPUTES]: SprintfChk = "__sprintf_chk";
    (Ptr, Size, Int, Size, Ptr, Varargs) -> Int [COMPUTES]: SnprintfChk = "__snprintf_chk";
    (Ptr, Ptr) -> Int []: Vprintf = "vprintf", Vscanf = "vscanf";
    (Ptr, Ptr, Ptr) -> Int []: Vfprintf = "vfprintf", Vsprintf = "vsprintf", Vfscanf = "vfscanf",
        Vsscanf = "vsscanf";
    (Ptr, Size, Ptr, Ptr) -> Int []: Vsnprintf = "vsnprintf";

    // Streams.
    (Ptr, Ptr) -> Ptr [NO_CAPTURE READ_ONLY]: Fopen = "fopen", Popen = "popen";
    (Ptr, Ptr) -> Ptr [NO_CAPTURE]: Fopen64 = "fopen64";
    (Ptr, Ptr, Ptr) -> Ptr []: Freopen = "freopen" | "freopen64";
    () -> Ptr []: Tmpfile = "tmpfile" | "tmpfile64";
    (Int, Ptr) -> Ptr []: Fdopen = "fdopen";
    (Ptr) -> Int [NO_CAPTURE]: Puts = "puts";
    (Ptr, Ptr) -> Int [NO_CAPTURE]: Fputs = "fputs";
    (Ptr) -> Void [NO_CAPTURE READ_ONLY]: Perror = "perror";
    (Ptr, Size, Size, Ptr) -> Size [NO_CAPTURE]: Fread = "fread", Fwrite = "fwrite";
    (Ptr, Int, Ptr) -> Ptr [NO_CAPTURE RETURNS_FIRST]: Fgets = "fgets";
    (Ptr) -> Ptr []: Gets = "gets", Ctermid = "ctermid";
    () -> Int []: Getchar = "getchar";
    (Int) -> Int []: Putchar = "putchar";
    (Int, Ptr) -> Int []: Fputc = "fputc", Putc = "putc", Ungetc = "ungetc";
    (Ptr) -> Int []: Getc = "getc", Fgetc = "fgetc", Fclose = "fclose", Pclose = "pclose", Feof = "feof",
        Ferror = "ferror", Fflush = "fflush", Fileno = "fileno", Ftrylockfile = "ftrylockfile";
    (Ptr) -> Void []: Clearerr = "clearerr", Flockfile = "flockfile", Funlockfile = "funlockfile",
        Rewind = "rewind";
    (Ptr, Ptr) -> Void []: Setbuf = "setbuf";
    (Ptr, Ptr, Int, Size) -> Int []: Setvbuf = "setvbuf";
    (Ptr, Ptr) -> Int []: Fgetpos = "fgetpos", Fsetpos = "fsetpos";
    (Ptr, AnyInt, Int) -> Int []: Fseek = "fseek", Fseeko = "fseeko";
    (Ptr) -> AnyInt []: Ftell = "ftell", Ftello = "ftello";

    // Files.
    (Ptr) -> Int [NO_CAPTURE READ_ONLY]: Remove = "remove", Unlink = "unlink", Rmdir = "rmdir",
        System = "system", Unsetenv = "unsetenv";
    (Ptr) -> Int [NO_CAPTURE NOT_BUILTIN]: Chdir = "chdir";
    (Ptr, Size) -> Ptr [NO_CAPTURE RETURNS_FIRST NOT_BUILTIN]: Getcwd = "getcwd";
    (Ptr) -> Ptr [NO_CAPTURE READ_ONLY]: Opendir = "opendir";
    (Ptr) -> Int []: Closedir = "closedir";
    (Ptr, Ptr) -> Int [NO_CAPTURE READ_ONLY]: Rename = "rename";
    (Ptr, Int) -> Int [NO_CAPTURE READ_ONLY]: Access = "access", Chmod = "chmod", Mkdir = "mkdir";
    (Ptr, Int, Int) -> Int [READ_ONLY]: Chown = "chown", Lchown = "lchown";
    (Ptr, Int, Varargs) -> Int [NO_CAPTURE READ_ONLY]: Open = "open";
    (Ptr, Int, Varargs) -> Int [NO_CAPTURE]: Open64 = "open64";
    (Ptr, Ptr) -> Int [NO_CAPTURE]: Stat = "stat", Lstat = "lstat";
    (Int, Ptr) -> Int [NO_CAPTURE]: Fstat = "fstat";
    (Ptr, Ptr) -> Int []: Statvfs = "statvfs", Utime = "utime", Utimes = "utimes";
    (Int, Ptr) -> Int []: Fstatvfs = "fstatvfs";
    (Int, Ptr, Size) -> Size [NO_CAPTURE]: Read = "read", Write = "write";
    (Int, Ptr, Size, AnyInt) -> Size [NO_CAPTURE]: Pread = "pread", Pwrite = "pwrite";
    (Int, Ptr, Size, Int) -> Size [NO_CAPTURE NOT_BUILTIN]: Recv = "recv", Send = "send";
    (Ptr, Ptr, Size) -> Size [NO_CAPTURE]: Readlink = "readlink";
    (Ptr, Ptr) -> Ptr []: Realpath = "realpath";

    // The process, time and the locale.
    (Int) -> Void []: Exit = "exit", ImmediateExit = "_Exit" | "_exit";
    () -> Void []: Abort = "abort";
    (Ptr, Ptr, Int, Ptr) -> Void []: AssertFail = "__assert_fail";
    (Ptr) -> Int []: Atexit = "atexit", Uname = "uname";
    (Ptr, Ptr, Ptr) -> Int []: CxaAtexit = "__cxa_atexit";
    () -> Ptr []: ErrnoLocation = "__errno_location", Localeconv = "localeconv";
    (Int, Ptr) -> Ptr []: Setlocale = "setlocale";
    () -> Int []: Fork = "fork";
    (Ptr, Ptr, Varargs) -> Int []: Execl = "execl", Execle = "execle", Execlp = "execlp";
    (Ptr, Ptr) -> Int []: Execv = "execv", Execvp = "execvp", Gettimeofday = "gettimeofday";
    (Ptr, Ptr, Ptr) -> Int []: Execve = "execve";
    (Ptr, Size) -> Int []: GetloginR = "getlogin_r";
    (Ptr) -> Ptr []: Getpwnam = "getpwnam";
    (Int, Ptr) -> Int []: Getitimer = "getitimer";
    (Int, Ptr, Ptr) -> Int []: Setitimer = "setitimer";
    (Ptr) -> AnyInt [COMPUTES]: Time = "time", Mktime = "mktime";
    (Ptr) -> AnyInt []: Times = "times";
    () -> AnyInt []: Clock = "clock";
    (AnyInt, AnyInt) -> Float []: Difftime = "difftime";
    (Ptr, Size, Ptr, Ptr) -> Size [COMPUTES NOT_BUILTIN]: Strftime = "strftime";

    // Non-local jumps, and the functions that Emscripten's lowering calls for them.
    (Ptr) -> Int []: Setjmp = "setjmp" | "_setjmp";
    (Ptr, Int) -> Int []: Sigsetjmp = "sigsetjmp" | "__sigsetjmp";
    (Ptr, Int) -> Void []:
        Longjmp = "longjmp" | "_longjmp" | "siglongjmp" | "__longjmp_chk"
            | "emscripten_longjmp" | "emscripten_longjmp_jmpbuf";
    (Ptr, Int, Ptr, Int) -> Ptr []: SaveSetjmp = "saveSetjmp";
    (AnyInt, Ptr, Int) -> Int []: TestSetjmp = "testSetjmp";
    (Ptr, Int, Ptr) -> Void []: WasmSetjmp = "__wasm_setjmp";
    (Ptr, Ptr) -> Int []: WasmSetjmpTest = "__wasm_setjmp_test";
    () -> Int []: GetTempRet0 = "getTempRet0";
    (Int) -> Void []: SetTempRet0 = "setTempRet0";

    // The C++ runtime, natively and in Emscripten.
    (Size) -> Ptr []: CxaAllocateException = "__cxa_allocate_exception";
    (Ptr, Ptr, Ptr) -> Void []: CxaThrow = "__cxa_throw";
    (Ptr) -> Ptr []: CxaBeginCatch = "__cxa_begin_catch", CxaGetExceptionPtr = "__cxa_get_exception_ptr";
    () -> Void []: CxaRethrow = "__cxa_rethrow", CxaEndCatch = "__cxa_end_catch",
        CxaPureVirtual = "__cxa_pure_virtual", Terminate = "_ZSt9terminatev";
    (Ptr) -> Void []: CxaFreeException = "__cxa_free_exception", CxaCallUnexpected = "__cxa_call_unexpected",
        CxaGuardRelease = "__cxa_guard_release", CxaGuardAbort = "__cxa_guard_abort",
        UnwindResume = "_Unwind_Resume" | "__resumeException";
    (Ptr) -> Int []: CxaGuardAcquire = "__cxa_guard_acquire", LlvmEhTypeidFor = "llvm_eh_typeid_for";
    () -> Ptr []: CxaFindMatchingCatch = "__cxa_find_matching_catch_2";

    // `math.h`.
    (Float) -> Float [MATH]: Fabs = "fabs", Sqrt = "sqrt", Cbrt = "cbrt", Floor = "floor", Ceil = "ceil",
        Trunc = "trunc", Round = "round", Roundeven = "roundeven", Rint = "rint", Nearbyint = "nearbyint",
        Sin = "sin", Cos = "cos", Tan = "tan", Asin = "asin", Acos = "acos", Atan = "atan", Sinh = "sinh",
        Cosh = "cosh", Tanh = "tanh", Asinh = "asinh", Acosh = "acosh", Atanh = "atanh", Exp = "exp",
        Exp2 = "exp2", Exp10 = "exp10", Expm1 = "expm1", Log = "log", Log2 = "log2", Log10 = "log10",
        Log1p = "log1p", Logb = "logb", Erf = "erf", Tgamma = "tgamma";
    (Float, Float) -> Float [MATH]: Fmod = "fmod", Remainder = "remainder", Fmin = "fmin", Fmax = "fmax",
        Fminimum = "fminimum", Fmaximum = "fmaximum", FminimumNum = "fminimum_num",
        FmaximumNum = "fmaximum_num", Fdim = "fdim", Copysign = "copysign", Pow = "pow", Atan2 = "atan2",
        Hypot = "hypot", Nextafter = "nextafter", Nexttoward = "nexttoward", Cabs = "cabs";
    (Float, Float, Float) -> Float [MATH]: Fma = "fma";
    (Float) -> AnyInt [MATH]: Lround = "lround", Llround = "llround", Lrint = "lrint", Llrint = "llrint";
    (Float) -> Int [MATH]: Ilogb = "ilogb";
    (Float, Int) -> Float [MATH]: Ldexp = "ldexp", Scalbn = "scalbn";
    (Float, AnyInt) -> Float [MATH]: Scalbln = "scalbln";
    (Float, Ptr) -> Float [MATH]: Frexp = "frexp", Modf = "modf";
    (Float, Float, Ptr) -> Float [MATH]: Remquo = "remquo";
    (Float, Ptr, Ptr) -> Void [MATH]: Sincos = "sincos";
    (Ptr) -> Float [MATH]: Nan = "nan";
}
