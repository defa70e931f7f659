// Command strut trains and samples language models, and inspects, converts and compares weight files.
package main

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/alecthomas/kong"
)

// commands lists the subcommands. Each is a struct of flags with a Run method, which may ask for a console.
type commands struct {
	Train    trainCommand    `cmd:"" help:"Train a language model on text."`
	Generate generateCommand `cmd:"" help:"Sample text from a language model."`
	Inspect  inspectCommand  `cmd:"" help:"List the keys, dtypes and shapes in a weights file, without reading its data."`
	Convert  convertCommand  `cmd:"" help:"Write all the tensors of a file in another format, under flat keys."`
	Diff     diffCommand     `cmd:"" help:"Show which tensors differ between two files and by how much, and fail if any do."`
}

// console is where a subcommand writes: results to out, progress and notes to err.
type console struct {
	out, err io.Writer
}

func main() {
	os.Exit(run(os.Args[1:], console{out: os.Stdout, err: os.Stderr}))
}

// run carries out one command line and returns the exit status.
func run(args []string, c console) int {
	if len(args) == 0 {
		args = []string{"--help"}
	}
	helped := false
	parser := kong.Must(&commands{},
		kong.Name("strut"),
		kong.Description("Deep learning in Go."),
		kong.Writers(c.out, c.err),
		kong.Exit(func(int) { helped = true }),
		kong.Bind(c),
	)
	command, err := parser.Parse(args)
	if helped {
		return 0
	}
	if err = cmp.Or(refuseEmpty(args), err); err == nil {
		err = command.Run()
	}
	if err != nil {
		fmt.Fprintln(c.err, "strut:", printable(strings.ReplaceAll(err.Error(), "\n\t", " ")))
		return 1
	}
	return 0
}

// refuseEmpty finds a flag with an empty value. That is what a shell makes of an unset
// variable, and it must not pass for the default.
func refuseEmpty(args []string) error {
	for i, arg := range args {
		if i+1 < len(args) && args[i+1] == "" {
			arg += "="
		}
		flag, value, hasValue := strings.Cut(arg, "=")
		if strings.HasPrefix(flag, "--") && hasValue && value == "" && flag != "--prompt" {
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
