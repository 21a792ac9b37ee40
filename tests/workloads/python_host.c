/* A program that is not called Python, and runs it from the library. */
int Py_BytesMain(int argc, char **argv); // NOLINT(readability-identifier-naming): Python's name

int main(int argc, char **argv)
{
    return Py_BytesMain(argc, argv) != 0;
}
