package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"strait/internal/admin"
	"strait/internal/change"
	"strait/internal/control"
	"strait/internal/group"
	"strait/internal/home"
	"strait/internal/params"
)

// processCommand runs one group in this process. Manager starts groups this way.
func processCommand(kind control.Kind) *cobra.Command {
	word := strings.ToLower(string(kind))
	var name string
	cmd := &cobra.Command{
		Use:   word + " paramfile FILE [reportfile FILE]",
		Short: "Run one " + strings.ToUpper(word[:1]) + word[1:] + " in the foreground",
		Long:  "Runs the group that a parameter file is for. A one-off task (SOURCEISTABLE or\nSPECIALRUN) need not have been added first.",
		RunE: action(func(ctx context.Context, h home.Home, args []string) error {
			options, err := parseProcessArguments(args)
			if err != nil {
				return wrongCall{err}
			}
			return runProcess(ctx, h, kind, name, options)
		}).run,
	}
	cmd.Flags().StringVar(&name, "group", "", "the group's `name` (default: from the parameter file)")
	return cmd
}

func parseProcessArguments(args []string) (o group.RunOptions, err error) {
	for ; len(args) >= 2; args = args[2:] {
		switch strings.ToLower(args[0]) {
		case "paramfile", "pf":
			o.ParamFile = args[1]
		case "reportfile", "rf":
			o.ReportFile = args[1]
		default:
			return o, fmt.Errorf("%q is neither paramfile nor reportfile", args[0])
		}
	}
	if len(args) > 0 || o.ParamFile == "" {
		return o, errors.New("give the word paramfile and a parameter file")
	}
	return o, nil
}

func runProcess(ctx context.Context, h home.Home, kind control.Kind, name string, options group.RunOptions) error {
	task := false
	if name == "" {
		file, err := params.Load(options.ParamFile, string(h), params.Any)
		if err != nil {
			return err
		}
		name, task = cmp.Or(file.Process.Group, strings.TrimSuffix(filepath.Base(options.ParamFile), filepath.Ext(options.ParamFile))), file.Process.Task
	}
	g, err := group.New(h, kind, name)
	if err != nil {
		return err
	}
	switch operator := (admin.Operator{Say: func(line string) { fmt.Println(line) }}); {
	case g.Exists():
	case !task:
		err = fmt.Errorf("%s does not exist in %s. Add it in GGSCI", g, h)
	case kind == control.Extract:
		err = operator.AddExtract(ctx, g, admin.Begin{}, true)
	default:
		err = operator.AddReplicat(ctx, g, admin.Place{}, change.TableName{}, true)
	}
	if err != nil {
		return err
	}
	release, err := g.Lock()
	if err != nil {
		return err
	}
	defer release()
	options.Echo = printEvent
	return g.Run(ctx, options)
}
