// Runs a glider through Conway's Game of Life.

#include <stdbool.h>
#include <unistd.h>

enum { SIDE = 8, GENERATIONS = 8 };
enum action { STEP, DRAW };

static bool cells[2][SIDE][SIDE];
static char picture[SIDE][SIDE + 1];

static int wrap(int position) { return (position + SIDE) % SIDE; }

static int neighbours(int page, int row, int column) {
  int count = -cells[page][row][column];
  for (int down = -1; down <= 1; down++)
    for (int right = -1; right <= 1; right++)
      count += cells[page][wrap(row + down)][wrap(column + right)];
  return count;
}

static void sweep(int page, enum action action) {
  if (action == STEP) {
    for (int row = 0; row < SIDE; row++)
      for (int column = 0; column < SIDE; column++) {
        int count = neighbours(page, row, column);
        cells[!page][row][column] = count == 3 || (cells[page][row][column] && count == 2);
      }
  } else {
    for (int row = 0; row < SIDE; row++) {
      for (int column = 0; column < SIDE; column++)
        picture[row][column] = cells[page][row][column] ? '#' : '.';
      picture[row][SIDE] = '\n';
    }
  }
}

static void place(int row, int column) { cells[0][wrap(row)][wrap(column)] = true; }

int main(void) {
  place(0, 1);
  place(1, 2);
  for (int column = 0; column < 3; column++)
    place(2, column);
  for (int generation = 0; generation < GENERATIONS; generation++)
    sweep(generation % 2, STEP);
  sweep(GENERATIONS % 2, DRAW);
  return write(STDOUT_FILENO, picture, sizeof picture) < 0;
}
