// The pass that this line skips is the one that gives cold code its section.
// RUN: printf 'ounce-decisions 2\npasses complain skip-codegen-prepare\n' >%t
// RUN: %assembly %s -mllvm -ounce-decisions=%t | grep text.unlikely
// RUN: %assembly %s -mllvm -ounce-decisions=%t %lift=cold-section | not grep text.unlikely
void note(int);
int complaints;
__attribute__((cold)) void complain(int code) {
  if (code)
    note(code);
  note(0), complaints++;
}
