"""Operations on Go, Rust, Java, C and C++."""
