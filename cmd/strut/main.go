// Command strut trains and samples language models, and inspects, converts and compares weight files.
package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"
)

// commands lists the subcommands. Each is a struct of flags with a Run method, which may ask for a console.
type commands struct {
	Version kong.VersionFlag `help:"Print the version."`

	Train    trainCommand    `cmd:"" help:"Train a language model on text."`
	Finetune finetuneCommand `cmd:"" help:"Fine-tune a pretrained model: a classifier of texts or images, or a decoder with LoRA."`
	Generate generateCommand `cmd:"" help:"Sample text from a language model, or chat with it."`
	Predict  predictCommand  `cmd:"" help:"Classify, embed, answer or transcribe with a pretrained model, whichever it is made for."`
	Run      runCommand      `cmd:"" help:"Run an ONNX model on the tensors of one file, and write its outputs to another."`
	Inspect  inspectCommand  `cmd:"" help:"List the keys, dtypes and shapes in a weights file, without reading its data. For an ONNX model, also its inputs, outputs and ops."`
	Convert  convertCommand  `cmd:"" help:"Write the tensors of a file in another format, under flat keys, or a whole model as GGUF or a folder. It can quantize on the way."`
	Export   exportCommand   `cmd:"" help:"Write a pretrained model as an ONNX file."`
	Diff     diffCommand     `cmd:"" help:"Show which tensors differ between two files and by how much. Exits with 1 if any do, and with 2 after an error."`
	Doctor   doctorCommand   `cmd:"" help:"Describe the processor, the GPUs and their libraries, and check each family of kernels. Exits with 1 on a difference."`
}

// console is where a subcommand reads and writes: results go to out, progress and notes to err.
type console struct {
	out, err      io.Writer
	errIsTerminal bool
	in            io.Reader
	inIsTerminal  bool
}

func main() {
	os.Exit(run(os.Args[1:], console{
		out: os.Stdout, err: os.Stderr, errIsTerminal: isTerminal(os.Stderr),
		in: os.Stdin, inIsTerminal: isTerminal(os.Stdin),
	}))
}

// run carries out one command line and returns the exit status.
func run(args []string, c console) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	answered := false // by --help or --version
	parser := kong.Must(&commands{},
		kong.Name("strut"),
		kong.Description("Deep learning in Go."),
		kong.Writers(c.out, c.err),
		kong.Exit(func(int) { answered = true }),
		kong.Bind(c),
		kong.Vars{"version": "strut " + version()},
	)
	command, err := parser.Parse(args)
	if answered {
		return 0
	}
	if err = cmp.Or(refuseEmpty(args), err); err == nil {
		err = command.Run()
	}
	if err != nil {
		fmt.Fprintln(c.err, "strut:", printable(strings.ReplaceAll(err.Error(), "\n\t", " ")))
		// As with cmp and diff, a script can tell files that differ from a failure to compare them.
		if isDiff(args) && !errors.Is(err, errFilesDiffer) {
			return 2
		}
		return 1
	}
	return 0
}

// isDiff reads the subcommand from the words, since a line with a usage error may not parse so far.
func isDiff(args []string) bool {
	i := slices.IndexFunc(args, func(arg string) bool { return !strings.HasPrefix(arg, "-") })
	return i >= 0 && args[i] == "diff"
}

// version returns the release or the commit that the go command built, and the platform.
func version() string {
	module := "(unknown)"
	if info, ok := debug.ReadBuildInfo(); ok {
		module = cmp.Or(info.Main.Version, module)
	}
	return fmt.Sprintf("%s %s %s/%s", module, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}

// refuseEmpty finds a flag with an empty value. That is what a shell makes of an unset
// variable, and it must not pass for the default.
func refuseEmpty(args []string) error {
	mayPrecedeEmpty := []string{"--prompt", "--json", "--truncate", "--"}
	for i, arg := range args {
		if i+1 < len(args) && args[i+1] == "" {
			arg += "="
		}
		flag, value, hasValue := strings.Cut(arg, "=")
		isEmpty := strings.HasPrefix(flag, "--") && hasValue && value == ""
		if isEmpty && !slices.Contains(mayPrecedeEmpty, flag) {
			return fmt.Errorf("%s is empty: give it a value, or leave the flag out", flag)
		}
	}
	return nil
}

// printable escapes what would let text from a file break a line or steer the terminal.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if unicode.IsGraphic(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}
