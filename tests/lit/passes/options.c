// A line gives one function what LLVM's option gives all, and leaves its neighbours as stock's.
// DEFINE: %{option} = -mllvm -aggressive-machine-cse
// RUN: %stock -S %s -o %t.stock && %stock -S %s -o %t.all %{option}
// RUN: printf 'ounce-decisions 3\nbase stock\npasses second more-machine-cse\n' >%t
// RUN: %clang -S %s -o %t.line -mllvm -ounce-decisions=%t
// RUN: sed -n '/^second:/,/func_end/p' %t.all >%t.wanted
// RUN: sed -n '/^second:/,/func_end/p' %t.line | diff - %t.wanted
// RUN: sed -n '/^second:/,/func_end/p' %t.stock | not diff - %t.wanted
// RUN: sed '/^second:/,/func_end/d' %t.stock >%t.others
// RUN: sed '/^second:/,/func_end/d' %t.line | diff - %t.others

// The user's own value stands.
// RUN: %clang -S %s -o - -mllvm -ounce-decisions=%t %{option}=false | diff - %t.stock

// ThinLTO's threads share LLVM's options, so there the choice is left out.
// DEFINE: %{link} = ld.lld -shared --load-pass-plugin=%plugin -mllvm -load=%plugin \
// DEFINE:   -mllvm -ounce-decisions=%t -mllvm -pass-remarks=ounce-passes %t.o -o %t.so 2>&1
// RUN: %clang -c -fPIC -flto=full %s -o %t.o && %{link} | grep more-machine-cse
// RUN: %clang -c -fPIC -flto=thin %s -o %t.o && %{link} | not grep more-machine-cse
int probe(int), slots[9];
#define RETRY(name)                                                                                \
  void name(int port) {                                                                            \
    probe(port ? 1000 : 3);                                                                        \
    if (probe(2))                                                                                  \
      probe(5);                                                                                    \
    if (port > 3)                                                                                  \
      slots[port] = probe(port > 5 ? 1000 : port);                                                 \
  }
RETRY(first)
RETRY(second)
RETRY(third)
