# What the shell scripts share. Source it in the root of the checkout.
mapfile -t majors < <(grep -oE '[0-9]+' llvm-majors.json)
newest=${majors[0]}
# What compiling the plugin for the newest LLVM, and using it, takes.
plugin_packages=({clang,lld,llvm}-"$newest" "llvm-$newest-dev" g++)

# Prints each name once for each major, with the major in place of N.
for_each_major() {
  for major in "${majors[@]}"; do echo "${@/N/$major}"; done
}

# Prints the setting by which llvm-sys finds a major.
llvm_sys_prefix() { echo "LLVM_SYS_${1}1_PREFIX=$("llvm-config-$1" --prefix)"; }
