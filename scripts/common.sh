# What the shell scripts share. Source it in the root of the checkout.
mapfile -t majors < <(grep -oE '[0-9]+' llvm-majors.json)
# The major that the models are trained on, and that the scripts and the docs use.
default_major=$(<llvm-default.json)
# Those that Debian 12 packages. CI uses no others.
debian_majors=("$default_major" 19)
# What compiling the plugin for the default LLVM, and using it, takes.
plugin_packages=({clang,lld,llvm}-"$default_major" "llvm-$default_major-dev" g++)
# Where the LLVMs that Debian 12 lacks are kept.
hosts=$(realpath -m "${OUNCE_HOSTS:-target/hosts}")

# The tests' own ounce, Python and cache of plugins.
tools=$PWD/target/test-tools
# The same for an ounce that has a plugin for every major.
all_hosts=$PWD/target/all-hosts

install_ounce() { cargo install --locked --force --path crates/ounce --root "$@"; }

# Installs ounce-train and what the tests need of Python.
install_python_tools() {
  scripts/setup python3-venv libgomp1
  [[ -x $tools/bin/pip ]] || python3 -m venv "$tools"
  "$tools/bin/pip" install --quiet --editable './training[test]'
}

# Prints each name once for each of Debian's majors, with the major in place of N.
for_each_debian_major() {
  for major in "${debian_majors[@]}"; do echo "${@/N/$major}"; done
}

# Prints the setting by which llvm-sys finds a major.
llvm_sys_prefix() { echo "LLVM_SYS_${1}1_PREFIX=$("llvm-config-$1" --prefix)"; }

# Puts each major's tools on PATH as NAME-N, and has the build insist on all.
use_all_hosts() {
  scripts/setup --llvm "${majors[@]}"
  export PATH="$hosts/bin:$PATH" OUNCE_HOSTS=$hosts OUNCE_LLVM="${majors[*]}"
}
