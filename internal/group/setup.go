package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"

	"strait/internal/engine"
	"strait/internal/home"
	"strait/internal/login"
	"strait/internal/params"
	"strait/internal/replicat"
)

// A Setup is a group with its parameters.
type Setup struct {
	Group
	Params *params.File
}

// Setup reads the group's parameter file, or another if a path is given. It
// fails with an error that is home.Missing if there is no such file.
func (g Group) Setup(path string) (Setup, error) {
	path = cmp.Or(path, g.Home.ParamFile(g.Name))
	if _, err := os.Stat(path); err != nil {
		return Setup{}, fmt.Errorf("%s has no parameter file; write one with EDIT PARAMS %s: %w", g, g.Name, err)
	}
	file, err := params.Load(path, string(g.Home), kinds[g.Kind].parameters)
	if err == nil && file.Process.Group != "" && file.Process.Group != g.Name {
		err = fmt.Errorf("%s is for group %s, not %s", path, file.Process.Group, g.Name)
	}
	if err == nil {
		err = file.CheckRole(g.IsPump())
	}
	return Setup{g, file}, err
}

// Endpoint resolves the group's connection.
func (s Setup) Endpoint(ctx context.Context) (engine.Endpoint, error) {
	return login.Endpoint(ctx, s.Home, s.Params.Process.Login, s.Params.Process.Env)
}

// Globals reads a home's GLOBALS file, which need not exist.
func Globals(h home.Home) (params.Globals, error) {
	if _, err := os.Stat(h.Path("GLOBALS")); home.Missing(err) {
		return params.Globals{}, nil
	}
	file, err := params.Load(h.Path("GLOBALS"), string(h), params.GlobalsFile)
	if err != nil {
		return params.Globals{}, err
	}
	return file.Globals, nil
}

func (g Group) endpoint(ctx context.Context) (engine.Endpoint, error) {
	setup, err := g.Setup("")
	if err != nil {
		return nil, err
	}
	return setup.Endpoint(ctx)
}

// CheckURLs judges a parameter file's URLs without connecting: each one's scheme, and what those of a topic and of a target for events ask for.
// A target behind an alias is judged when its group starts.
func CheckURLs(h home.Home, file *params.File) (warning string, err error) {
	if file.Extract.Remote.Topic {
		if _, err := Topic(h, file.Process.Trail); err != nil {
			return "", fmt.Errorf("RMTTRAIL: %w", err)
		}
	}
	for _, url := range []string{file.Process.Login.Database, file.Process.Login.User} {
		if err := engine.CheckScheme(url); err != nil && engine.IsURL(url) {
			return "", fmt.Errorf("cannot read the database's URL: %w", err)
		}
		if !engine.IsStream(url) {
			continue
		}
		if file.Kind != params.ReplicatFile {
			return "", errors.New("its URL is of a target for events, which cannot be a source")
		}
		if _, err := engine.Parse(url); err != nil {
			return "", err
		}
		return replicat.CheckForStream(file)
	}
	return "", nil
}
