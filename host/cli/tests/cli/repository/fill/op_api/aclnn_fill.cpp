#error "a launch does not need this file"
