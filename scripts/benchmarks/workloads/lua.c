// Calls, tables, sorting and strings in Lua.
#include <lauxlib.h>
#include <lualib.h>

static const char workload[] =
    "local function fib(n) return n < 2 and n or fib(n - 1) + fib(n - 2) end\n"
    "local words = {}\n"
    "for i = 1, 20000 do words[i] = ('%x'):format(i * 7919 % 100003):rep(2) end\n"
    "table.sort(words)\n"
    "local _, digits = table.concat(words, ' '):gsub('%d+', '')\n"
    "assert(fib(25) == 75025 and digits > 0)\n";

int main(void) {
  lua_State *state = luaL_newstate();
  luaL_openlibs(state);
  return luaL_dostring(state, workload);
}
