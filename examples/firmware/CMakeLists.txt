cmake_minimum_required(VERSION 3.21)
project(firmware C ASM)

set(OUNCE_FLAGS "" CACHE STRING "The output of `ounce flags`")

add_compile_options(-Oz -Wall -Werror -ffreestanding -ffunction-sections -fdata-sections)
# SHELL: keeps CMake from merging the flags' repeated words.
add_compile_options("SHELL:${OUNCE_FLAGS}")
add_link_options(-fuse-ld=lld -nostdlib -Wl,--gc-sections "-T${CMAKE_SOURCE_DIR}/flash.ld")

add_library(board STATIC src/console.c src/frame.c)

foreach(image logger bootloader)
  add_executable(${image} src/${image}.c src/startup.S)
  set_target_properties(${image} PROPERTIES SUFFIX .elf)
  target_link_libraries(${image} board)
  target_link_options(${image} PRIVATE -Wl,-Map=${image}.map)
  add_custom_command(TARGET ${image} POST_BUILD
    COMMAND ${CMAKE_OBJCOPY} -O binary ${image}.elf ${image}.bin)
endforeach()
