#pragma once

template <typename Value> class Stack {
public:
  bool push(const Value &value) {
    if (size_ == Capacity)
      return false;
    items_[size_++] = value;
    return true;
  }

  bool pop(Value &value) {
    if (size_ == 0)
      return false;
    value = items_[--size_];
    return true;
  }

  template <typename Test> bool topIs(const Test &test) const {
    return size_ > 0 && test(items_[size_ - 1]);
  }

  bool operator<(int size) const { return size_ < size; }

private:
  static constexpr int Capacity = 32;
  Value items_[Capacity];
  int size_ = 0;
};

// Integers with +, -, * and parentheses. Returns false if the text is no such expression.
bool evaluate(const char *text, long &result);
