"""Every constant, size, offset and bit position of a papi.h.

As a script, it prints how the header in a folder differs from Debian's 7.0. That is how
tests/papi/release-*.txt are made: papi_facts.py FOLDER
"""

import re
import subprocess
import sys
import tempfile

MACROS = """
#include <papi.h>
#include <stddef.h>
#include <stdio.h>
#define SHOW(x) printf("SHOW(%s); %lld %zu\\n", #x, (long long)(x), sizeof(x))
#define FIELD(t, f) printf("FIELD(%s, %s); %zu %zu %d\\n", #t, #f, offsetof(t, f), \\
                           sizeof ((t *)0)->f, __builtin_classify_type(((t *)0)->f))
#define BITS(t, f) { static t v; v.f = -1; for (size_t i = 0; i < sizeof v; i++) \\
    if (((char *)&v)[i]) printf("BITS(%s, %s); %zu %d\\n", #t, #f, i, ((char *)&v)[i]); }
"""


def output_of(*command, text=None):
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def declarations(folder):
    """papi.h after the preprocessor, without what the system's headers bring."""
    text = output_of("cc", "-E", "-dD", f"{folder}/papi.h")
    parts = re.split(r'(?m)^# \d+ "(.*)".*\n', text)
    return "".join(text for name, text in zip(parts[1::2], parts[2::2]) if "/papi" in name)


def questions(folder):
    """Statements that print the header's facts, and the declarations of its functions."""
    text = declarations(folder)
    lines = []
    for name, parameters in re.findall(r"(?m)^#define ([A-Z]\w+)(\([^)]*\))? +\S", text):
        if not parameters:
            lines.append(f"SHOW({name});")
        elif name not in ("PAPI_COMPONENT_INDEX", "PAPI_descr_error"):
            for value in ("0x12345678", "0x40000007", "0x87654321", "0xC0000001"):
                arguments = value if "," not in parameters else "1, 2, 3, 4"
                lines.append(f"SHOW({name}({arguments}));")
    code = re.sub(r"(?m)^#.*", "", text)
    for body in re.findall(r"enum\s*\{(.*?)\}", code, re.S):
        lines += [f"SHOW({name});" for name in re.findall(r"(?:^|,)\s*(\w+)", body)]
    for kind, body, name in re.findall(
        r"typedef ((?:struct|union)[^{;]*)\{(.*?)\}\s*(\w+)", code, re.S
    ):
        lines += [f"SHOW(sizeof({name}));", f"SHOW(_Alignof({name}));"]
        if kind.startswith("struct"):
            lines.append(f"SHOW(__builtin_types_compatible_p({name}, {kind.strip()}));")
        for field, rest in re.findall(r"(\w+)\s*((?:\[[^;]*|:\s*\d+)?);", body):
            lines.append(f"{'BITS' if rest.startswith(':') else 'FIELD'}({name}, {field});")
    return lines, re.findall(r"(?m)^\s*(?!typedef)\w[\w *]*\bPAPI_\w+\([^;]*;", code)


def answers(statements, functions, flags):
    """Each line starts with the statement that printed it."""
    program = "\n".join([MACROS, *functions, "int main(void) {", *statements, "}"])
    with tempfile.TemporaryDirectory() as folder:
        output_of("cc", "-w", *flags, "-xc", "-", "-o", f"{folder}/facts", text=program)
        return output_of(f"{folder}/facts").splitlines()


if __name__ == "__main__":
    theirs = set(answers(questions(sys.argv[1])[0], [], [f"-I{sys.argv[1]}"]))
    debians = set(answers(questions("/usr/include")[0], [], []))
    print("\n".join([f"- {fact}" for fact in sorted(debians - theirs)]))
    print("\n".join([f"+ {fact}" for fact in sorted(theirs - debians)]))
