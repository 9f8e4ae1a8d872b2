//! Compiles and checks small C++ programs, with g++ and with clang where they are installed.

mod building;
mod cases;
mod files;
mod support;
