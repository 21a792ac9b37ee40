#include "tests/unit/unit.h"

#include "core/names/cpp_names.h"
#include "core/names/demangle.h"

static void assert_shown_as(const char *symbol, const char *expected)
{
    SCOPED(free_pointer) char *linkage_name = strndup(symbol, linkage_name_length(symbol));
    SCOPED(buffer_free) struct buffer name = { 0 };
    demangle_plain(&name, linkage_name);
    assert_string_equal(buffer_text(&name), expected);
}

static void assert_simplified(const char *text, const char *expected)
{
    SCOPED(buffer_free) struct buffer name = { 0 };
    buffer_add_text(&name, text);
    cpp_name_simplify(&name, 0);
    assert_string_equal(buffer_text(&name), expected ? expected : text);
}

TEST(versions_and_the_suffixes_of_copies_are_dropped)
{
    assert_shown_as("memcpy@@GLIBC_2.14", "memcpy");
    assert_shown_as("parse.part.0.constprop.12.cold", "parse");
    assert_shown_as("_ZN3app4stepEi.llvm.8812", "app::step");
    assert_shown_as("main._omp_fn.0", "main._omp_fn.0");
    assert_shown_as("_Znwm@plt", "operator new@plt");
}

TEST(cpp_names_have_no_parameters_or_tags)
{
    assert_shown_as("_ZNK3app4Pool4nameB5cxx11Ev", "app::Pool::name");
    assert_shown_as("_ZN12_GLOBAL__N_14stepEi", "(anonymous namespace)::step");
    assert_shown_as("_ZZNK3Job3runElENKUliE0_clEi", "Job::run::{lambda#2}::operator()");
    assert_shown_as("_ZZN3JobclEiENKUlvE_clEv", "Job::operator()::{lambda#1}::operator()");
    assert_shown_as("_ZZN3JobltERKS_EN5Local2goEv", "Job::operator<::Local::go");
    assert_shown_as("_ZNKSt8functionIFbcEEclEc", "std::function<bool (char)>::operator()");
}

TEST(gccs_spelling_of_lambdas_becomes_the_demanglers)
{
    assert_simplified("call<main(int, char**)::<lambda(void (*)(int))> >", "call<main::{lambda} >");
    assert_simplified("call<A::f() const &&::<lambda()>&>", "call<A::f::{lambda}&>");
    assert_simplified("Job::operator()::{lambda}::operator()", NULL);
    assert_simplified("f<(anonymous namespace)::A, decltype (x)::type, void (A::*)(int)>", NULL);
    assert_simplified("f<<lambda(int", NULL);
}

TEST(rust_names_have_no_hash)
{
    assert_shown_as("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write");
    assert_shown_as("_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar");
}

TEST(ocaml_names_are_module_paths)
{
    assert_shown_as("camlMy_tree__build_84", "My_tree.build");
    assert_shown_as("camlMy_tree___priv__x_2_101", "My_tree._priv__x_2");
    assert_shown_as("camlMy_tree__$3e$3e$3d_94", "My_tree.>>=");
    assert_shown_as("camlMy_tree__entry", "My_tree.entry");
    assert_shown_as("camlStdlib__List.assoc_opt_488", "Stdlib.List.assoc_opt");
    assert_shown_as("camlDune__exe__Main.go$27_287", "Dune.exe.Main.go'");
    assert_shown_as("camlDune__exe__Main__go_287", "Dune.exe.Main.go");
    assert_shown_as("camlTree.part_12", "Tree.part");
}

TEST(d_names_have_template_arguments_and_no_parameters)
{
    assert_shown_as("_Dmain", "D main");
    assert_shown_as("_DThn16_3app1K1fMFiZi", "thunk to app.K.f");
    assert_shown_as("_D3app__T4GridTlZQi4stepMxFNaNbNiNfdZv", "app.Grid!(long).step");
    assert_shown_as("_D3app__T4GridTlZQi6__ctorMFNaNbNcNiNfiZSQBn__TQBmTlZQBs",
                    "app.Grid!(long).this");
    assert_shown_as("_D3app1K1fMxFiZ6nestedMFNaNbNiNfiZi", "app.K.f.nested");
    assert_shown_as("_D3app__T2twSQl4mainFZ9__lambda3ZQyMFNaNbNiNfiZi",
                    "app.tw!(app.main.__lambda3)");
    assert_shown_as("_D1m__T1fVAyaa2_6869Vbi1THiG4PdZ1fFZv", "m.f!(\"hi\", true, double*[4][int])");
}

TEST(c_names_that_begin_like_ocaml_or_d_stay)
{
    static const char *const names[] = {
        "caml_alloc",   "caml_call_gc_2", "camlParse", "camlParse_2",
        "camlFoo__bar", "_Delete",        "_DYNAMIC",  "_D3",
        "_D2_draw",     "_D3app1fFiZvv",  "_D3appQa",  "_D1fFPQbZv"
    };
    for (size_t i = 0; i < COUNT_OF(names); i++)
        assert_shown_as(names[i], names[i]);
}

TEST(what_is_not_mangled_stays)
{
    assert_shown_as("_Z", "_Z");
    assert_shown_as("_Run", "_Run");
    assert_shown_as("_ZN3app99cut", "_ZN3app99cut");
}

TEST(a_long_name_is_demangled)
{
    SCOPED(buffer_free) struct buffer symbol = { 0 }, expected = { 0 };
    buffer_add_text(&symbol, "_Z1fI");
    buffer_add_text(&expected, "f<");
    for (int i = 0; i < 200; i++) {
        buffer_add_text(&symbol, "8Argument");
        buffer_add_text(&expected, i ? ", Argument" : "Argument");
    }
    buffer_add_text(&symbol, "Evv");
    buffer_add_text(&expected, ">");
    assert_shown_as(buffer_text(&symbol), buffer_text(&expected));
}

TEST(a_name_that_doubles_with_each_argument_is_cut)
{
    SCOPED(buffer_free) struct buffer symbol = { 0 }, name = { 0 };
    buffer_add_text(&symbol, "_Z1fI1PIiiE");
    for (const char *last = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY"; *last; last++)
        buffer_printf(&symbol, "S0_IS%c_S%c_E", *last, *last);
    buffer_add_text(&symbol, "Evv");
    demangle_plain(&name, buffer_text(&symbol));
    assert_contains(buffer_text(&name), "f<P<int, int>, P<P<int, int>, P<int, int> >, ");
    assert_in_range(name.size, 30000, 40000);
    assert_string_equal(buffer_text(&name) + name.size - 3, "...");
}

TEST(a_pack_expansion_that_doubles_with_each_argument_stays_mangled)
{
    static const char numbers[] = "123456789ABCDEFGHIJKLMNOPQRSTUVWXY";
    SCOPED(buffer_free) struct buffer symbol = { 0 };
    buffer_add_text(&symbol, "_Z1fIJDp1AI");
    for (const char *last = numbers; *last; last++)
        buffer_add_text(&symbol, "S0_I");
    buffer_add_text(&symbol, "iiE");
    for (const char *last = numbers; *last; last++)
        buffer_printf(&symbol, "S%c_E", *last);
    buffer_add_text(&symbol, "EEvv");
    assert_shown_as(buffer_text(&symbol), buffer_text(&symbol));

    SCOPED(buffer_free) struct buffer signature = { 0 };
    demangle_signature(&signature, "_Z1fIJilEEvDpRT_");
    assert_string_equal(buffer_text(&signature), "f<int, long>(int&, long&)");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(versions_and_the_suffixes_of_copies_are_dropped),
        cmocka_unit_test(cpp_names_have_no_parameters_or_tags),
        cmocka_unit_test(gccs_spelling_of_lambdas_becomes_the_demanglers),
        cmocka_unit_test(rust_names_have_no_hash),
        cmocka_unit_test(ocaml_names_are_module_paths),
        cmocka_unit_test(d_names_have_template_arguments_and_no_parameters),
        cmocka_unit_test(c_names_that_begin_like_ocaml_or_d_stay),
        cmocka_unit_test(what_is_not_mangled_stays),
        cmocka_unit_test(a_long_name_is_demangled),
        cmocka_unit_test(a_name_that_doubles_with_each_argument_is_cut),
        cmocka_unit_test(a_pack_expansion_that_doubles_with_each_argument_stays_mangled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
