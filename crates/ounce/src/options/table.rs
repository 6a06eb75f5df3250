//! The one table of options. Among those of one risk, the earlier is tried first.

use ounce_formats::settings::{AlwaysInline, DriverCode, Passes};
use ounce_image::Architecture::{Arm, RiscV, Wasm};

use super::{BuildOption, Facts, Risk, Setting};

const ROOMY_STACK_GROWTH: u64 = 256;
const LITTLE_TESTED: &str = "LLVM leaves it off by default, so it is less tested";
const NO_FLOATS: &str = "printf no longer prints floats";

const BLANK: BuildOption = BuildOption {
    name: "",
    targets: |_| true,
    risk: Risk::Low,
    catch: "",
    is_major: false,
    compile: "",
    link: "",
    llvm: "",
    profile: "",
    setting: None,
    needs_lld: false,
    undoes: &[],
};

pub const LLD: BuildOption = BuildOption {
    name: "lld",
    targets: |build| build.lld.is_some(),
    risk: Risk::Linking,
    catch: "lld can read a linker script differently",
    needs_lld: true,
    ..BLANK
};

pub const MEASURE: BuildOption = BuildOption {
    name: "passes-measure",
    catch: "compiles take a few times as long",
    setting: Some(Setting {
        words: "--passes measure",
        apply: |variant| variant.settings.passes = Some(Passes::Measure),
    }),
    ..BLANK
};

pub const WEIGH: BuildOption = BuildOption {
    name: "weigh",
    // Rust's forced inlining is done before LLVM sees the code.
    targets: |build| build.is_clang(),
    risk: Risk::High,
    catch: "hot code can get much slower",
    is_major: true,
    setting: Some(Setting {
        words: "--always-inline weigh",
        apply: |variant| {
            variant.settings.always_inline = Some(AlwaysInline::Weigh);
            variant.decisions.always_inline = Some(AlwaysInline::Weigh);
        },
    }),
    ..BLANK
};

const UNWIND_TABLES: BuildOption = BuildOption {
    name: "no-unwind-tables",
    compile: "-fno-unwind-tables -fno-asynchronous-unwind-tables",
    is_major: true,
    undoes: &["-funwind-tables", "-fasynchronous-unwind-tables"],
    ..BLANK
};

const PRINTF: BuildOption =
    BuildOption { name: "printf", risk: Risk::Meaning, catch: NO_FLOATS, is_major: true, ..BLANK };

fn has_large_newlib_printf(build: &Facts<'_>) -> bool {
    let has_either = build.links_symbol("_vfprintf_r") || build.links_symbol("_svfprintf_r");
    build.is_clang() && has_either && !build.links_symbol("_printf_i")
}

pub static OPTIONS: [BuildOption; 26] = [
    LLD,
    BuildOption {
        name: "lld-O2",
        targets: |build| build.can_have_lld() && !build.any_link_has("-O2"),
        catch: "strings share their ends, so equal text can have one address",
        link: "-Wl,-O2",
        needs_lld: true,
        ..BLANK
    },
    BuildOption {
        name: "omit-frame-pointer",
        targets: |build| {
            build.front_end_has("-mframe-pointer=") && !build.front_end_has("-mframe-pointer=none")
        },
        catch: "a backtrace needs debug information",
        is_major: true,
        compile: "-fomit-frame-pointer",
        undoes: &["-fno-omit-frame-pointer"],
        ..BLANK
    },
    BuildOption {
        targets: |build| build.front_end_has("-funwind-tables") && !build.may_unwind(),
        catch: "a backtrace needs debug information",
        ..UNWIND_TABLES
    },
    BuildOption {
        name: "save-restore",
        targets: |build| {
            matches!(build.architecture(), RiscV { .. })
                && build.is_clang()
                && !build.front_end_has("+save-restore")
        },
        catch: "calls get slower, and need routines from libgcc or compiler-rt",
        is_major: true,
        compile: "-msave-restore",
        undoes: &["-mno-save-restore"],
        ..BLANK
    },
    BuildOption {
        name: "merge-functions",
        targets: |build| build.is_clang() && !build.front_end_has("-fmerge-functions"),
        catch: "a debugger shows one name for merged functions",
        compile: "-Xclang -fmerge-functions",
        ..BLANK
    },
    BuildOption {
        name: "outliner",
        targets: |build| build.takes_llvm_options() && !build.outlines(),
        catch: "more calls at run time",
        llvm: "-enable-machine-outliner=always",
        undoes: &["-mno-outline"],
        ..BLANK
    },
    BuildOption {
        name: "lto",
        targets: |build| !build.is_clang() && !build.has_full_lto(),
        catch: "slower builds",
        is_major: true,
        profile: "lto = true",
        ..BLANK
    },
    BuildOption {
        name: "codegen-units",
        targets: |build| !build.is_clang() && build.rustc_option("codegen-units") != Some("1"),
        catch: "slower builds",
        is_major: true,
        profile: "codegen-units = 1",
        ..BLANK
    },
    MEASURE,
    BuildOption {
        name: "gc-sections",
        targets: |build| {
            build.has_own_links()
                && !(build.any_link_has("--gc-sections")
                    && build.front_end_has("-ffunction-sections")
                    && build.front_end_has("-fdata-sections"))
        },
        risk: Risk::Linking,
        catch: "what only hardware or a loader reads needs KEEP in the script",
        is_major: true,
        compile: "-ffunction-sections -fdata-sections",
        link: "-Wl,--gc-sections",
        undoes: &["--no-gc-sections", "-fno-function-sections", "-fno-data-sections"],
        ..BLANK
    },
    BuildOption {
        name: "icf-safe",
        targets: |build| build.can_fold() && !build.any_link_has("--icf=safe"),
        risk: Risk::Linking,
        catch: "a debugger shows one name for folded functions",
        compile: "-ffunction-sections",
        link: "-Wl,--icf=safe",
        needs_lld: true,
        undoes: &["--icf=none", "-fno-function-sections"],
        ..BLANK
    },
    BuildOption {
        name: "lto",
        targets: |build| {
            let is_possible = build.can_link_bitcode() && build.keeps_relocation_model();
            build.is_clang() && !build.has_full_lto() && is_possible
        },
        risk: Risk::Linking,
        catch: "slower links, and code that counts on a call as a barrier needs a real one",
        is_major: true,
        compile: "-flto",
        link: "-flto",
        needs_lld: true,
        undoes: &["-fno-lto", "-flto=thin"],
        ..BLANK
    },
    BuildOption {
        name: "relax-gp",
        targets: |build| {
            build.can_have_lld() && build.sets_global_pointer() && !build.any_link_has("--relax-gp")
        },
        risk: Risk::Linking,
        catch: "nothing else may use gp, and no variable may be touched before it is set",
        link: "-Wl,--relax-gp",
        needs_lld: true,
        undoes: &["--no-relax-gp", "--no-relax"],
        ..BLANK
    },
    BuildOption {
        name: "block-layout",
        targets: |build| build.takes_llvm_options(),
        risk: Risk::High,
        catch: LITTLE_TESTED,
        is_major: true,
        llvm: "-apply-ext-tsp-for-size",
        ..BLANK
    },
    BuildOption {
        name: "promote-constants",
        targets: |build| build.takes_llvm_options() && build.architecture() == Arm,
        risk: Risk::High,
        catch: LITTLE_TESTED,
        llvm: "-arm-promote-constant",
        ..BLANK
    },
    BuildOption {
        name: "merge-constants",
        targets: |build| build.takes_llvm_options() && build.merges_globals(),
        risk: Risk::High,
        catch: LITTLE_TESTED,
        llvm: "-global-merge-on-const",
        ..BLANK
    },
    BuildOption {
        name: "stack-growth",
        risk: Risk::High,
        catch: "a stack frame may grow by 256 bytes",
        setting: Some(Setting {
            words: "--stack-growth 256",
            apply: |variant| {
                let bytes = variant.resolved().stack_growth.max(ROOMY_STACK_GROWTH);
                (variant.settings.stack_growth, variant.decisions.stack_growth) =
                    (Some(bytes), Some(bytes));
            },
        }),
        ..BLANK
    },
    BuildOption {
        name: "driver-code",
        targets: |build| build.built.is_bare_metal(),
        risk: Risk::High,
        catch: "code that runs before there is a stack can gain calls, which no check sees",
        is_major: true,
        setting: Some(Setting {
            words: "--driver-code change",
            apply: |variant| {
                variant.settings.driver_code = Some(DriverCode::Change);
                variant.decisions.driver_code = Some(DriverCode::Change);
            },
        }),
        ..BLANK
    },
    WEIGH,
    BuildOption {
        name: "icf",
        targets: |build| build.can_fold(),
        risk: Risk::Meaning,
        catch: "pointers to different functions can be equal",
        compile: "-ffunction-sections",
        link: "-Wl,--icf=all",
        needs_lld: true,
        undoes: &["--icf=none", "--icf=safe", "-fno-function-sections"],
        ..BLANK
    },
    BuildOption {
        targets: |build| build.front_end_has("-funwind-tables") && build.may_unwind(),
        risk: Risk::Meaning,
        catch: "backtraces stop, and no exception or cancellation can pass through C code",
        ..UNWIND_TABLES
    },
    BuildOption {
        name: "panic-abort",
        targets: |build| {
            !build.is_clang()
                && build.rustc_option("panic") != Some("abort")
                && build.architecture() != Wasm
                && build.may_unwind()
        },
        risk: Risk::Meaning,
        catch: "a panic runs no destructor and cannot be caught",
        is_major: true,
        profile: "panic = 'abort'",
        ..BLANK
    },
    BuildOption {
        targets: |build| {
            let has_floats =
                build.links_symbol("__d_vfprintf") || build.links_symbol("__f_vfprintf");
            build.is_clang() && has_floats
        },
        link: "-Wl,--defsym=vfprintf=__i_vfprintf",
        undoes: &[
            "-DPICOLIBC_DOUBLE_PRINTF_SCANF",
            "-DPICOLIBC_FLOAT_PRINTF_SCANF",
            "--defsym=vfprintf=__d_vfprintf",
            "--defsym=vfprintf=__f_vfprintf",
        ],
        ..PRINTF
    },
    BuildOption {
        targets: has_large_newlib_printf,
        catch: "printf no longer prints floats or 64-bit numbers, and code that looks into \
                `struct _reent` needs newlib-nano's headers",
        link: "-lc_nano",
        undoes: &["-lc", "-lg"],
        ..PRINTF
    },
    BuildOption {
        targets: |build| build.is_clang() && build.links_symbol("_printf_float"),
        undoes: &["-u _printf_float", "-u_printf_float", "--undefined=_printf_float"],
        ..PRINTF
    },
];
