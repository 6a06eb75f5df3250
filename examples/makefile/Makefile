CXX = clang++-22
AR = llvm-ar-22
CXXFLAGS = -std=c++17 -Oz -Wall -Werror -fno-exceptions -ffunction-sections -MMD
LDFLAGS = -fuse-ld=lld -Wl,--gc-sections

calculator: main.o libexpression.a
	$(CXX) $(CXXFLAGS) $(LDFLAGS) main.o -L. -lexpression -o $@

libexpression.a: expression.o
	$(AR) rcs $@ $^

%.o: %.cpp
	$(CXX) $(CXXFLAGS) -c $< -o $@

clean:
	rm -f calculator *.o *.a *.d

.PHONY: clean
-include $(wildcard *.d)
