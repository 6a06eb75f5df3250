# What the shell scripts share. Source it in the root of the checkout.
mapfile -t majors < <(grep -oE '[0-9]+' llvm-majors.json)
newest=${majors[0]}
# Those of them that Debian 12 packages. CI uses no others.
debian_majors=("$newest" 19)
# What compiling the plugin for the newest LLVM, and using it, takes.
plugin_packages=({clang,lld,llvm}-"$newest" "llvm-$newest-dev" g++)

# Prints each name once for each of Debian's majors, with the major in place of N.
for_each_debian_major() {
  for major in "${debian_majors[@]}"; do echo "${@/N/$major}"; done
}

# Prints the setting by which llvm-sys finds a major.
llvm_sys_prefix() { echo "LLVM_SYS_${1}1_PREFIX=$("llvm-config-$1" --prefix)"; }

# Puts each major's tools on PATH as NAME-N, and has the build insist on all. What Debian lacks comes
# from conda-forge, into $OUNCE_HOSTS.
use_all_hosts() {
  local hosts major prefix tool
  hosts=$(realpath -m "${OUNCE_HOSTS:-target/hosts}")
  scripts/setup $(for_each_debian_major {clang,lld,llvm}-N llvm-N-{dev,tools}) g++
  mkdir -p "$hosts/bin"
  for major in "${majors[@]}"; do
    [[ " ${debian_majors[*]} " != *" $major "* ]] || continue
    prefix=$hosts/llvm-$major
    if [[ ! -x $prefix/bin/llvm-config ]]; then
      if ! command -v micromamba >/dev/null; then
        echo "Debian lacks LLVM $major. Install micromamba, which takes it from conda-forge." >&2
        return 1
      fi
      micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge {llvmdev,clang,clangxx,lld}="$major"
    fi
    # So that every clang compiles the same code, these take the system's headers and libraries.
    for tool in clang clang++; do
      printf '#!/bin/sh\nexec "%s" --target=%s --sysroot=/ "$@"\n' "$prefix/bin/$tool" "$(g++ -dumpmachine)" |
        install /dev/stdin "$hosts/bin/$tool-$major"
    done
    for tool in opt ld.lld wasm-ld llvm-{config,dwarfdump,nm,objdump,size}; do
      ln -sf "$prefix/bin/$tool" "$hosts/bin/$tool-$major"
    done
  done
  export PATH="$hosts/bin:$PATH" OUNCE_HOSTS=$hosts OUNCE_LLVM="${majors[*]}"
}
