# Never run: tests make up samples at its labels. `outer` calls all three of the others, but
# `hidden` only through a register.
    .macro function name
    .type \name, @function
\name:
    .cfi_startproc
    .endm

    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm

    .text
    .globl _start
    function _start
    .cfi_undefined rip
    call outer
after_outer = .
    hlt
    end _start

    function outer
    sub $24, %rsp
    .cfi_def_cfa_offset 32
    call frameless
after_frameless = .
    call framed
after_framed = .
    call *%rax
    add $24, %rsp
    .cfi_def_cfa_offset 8
    ret
    end outer

    function framed
    sub $8, %rsp
    .cfi_def_cfa_offset 16
in_framed = .
    nop
    add $8, %rsp
    .cfi_def_cfa_offset 8
    ret
    end framed

    function frameless
    nop
    ret
    end frameless

    function hidden
    nop
    ret
    end hidden
