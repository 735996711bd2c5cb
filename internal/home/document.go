package home

import (
	"encoding/json"
	"fmt"

	"strait/internal/vfs"
)

// documentFormat is the newest format of the home's JSON files.
const documentFormat = 1

// A Document is a small JSON file, such as a checkpoint, that is replaced whole.
type Document[T any] struct {
	FS   vfs.FS
	Path string
	// Owner, if set, is the only home whose copy of the document is accepted.
	Owner Home
}

// DocumentAt returns the document at a path in the home.
func DocumentAt[T any](h Home, path string) Document[T] {
	return Document[T]{FS: vfs.OS{}, Path: h.Path(path)}
}

// CheckpointAt returns a document that means nothing in another home.
func CheckpointAt[T any](h Home, path string) Document[T] {
	return Document[T]{FS: vfs.OS{}, Path: h.Path(path), Owner: h}
}

func (d Document[T]) ownerID() string {
	if d.Owner == "" {
		return ""
	}
	return d.Owner.ID()
}

type envelope[T any] struct {
	Format  int    `json:"format"`
	Home    string `json:"home,omitempty"`
	Content T      `json:"content"`
}

// Load reads the document. Missing tells whether an error means there is none.
func (d Document[T]) Load() (content T, err error) {
	data, err := vfs.ReadFile(d.FS, d.Path)
	if err != nil {
		return content, err
	}
	var e envelope[json.RawMessage]
	if err = json.Unmarshal(data, &e); err == nil && e.Format > documentFormat {
		return content, fmt.Errorf("%s has format %d, and this Strait reads up to %d. Upgrade Strait: a newer release wrote it", d.Path, e.Format, documentFormat)
	}
	if err == nil && d.Owner != "" && e.Home != d.ownerID() {
		return content, fmt.Errorf("%s was written in another home, and its positions mean nothing here. "+
			"Move a home as a whole, with its %s; or remove this file and add the group again", d.Path, idFile)
	}
	if err == nil {
		err = json.Unmarshal(e.Content, &content)
	}
	if err != nil {
		return content, fmt.Errorf("%s is damaged; restore it from a copy: %w", d.Path, err)
	}
	return content, nil
}

// Save replaces the document durably.
func (d Document[T]) Save(content T) error {
	data, err := json.MarshalIndent(envelope[T]{documentFormat, d.ownerID(), content}, "", " ")
	if err != nil {
		return err
	}
	return vfs.Replace(d.FS, d.Path, append(data, '\n'))
}

// Sync makes durable what Load finds, which a Save that was cut short may not have.
// Call it before doing anything that an older content would not account for.
func (d Document[T]) Sync() error { return vfs.SyncName(d.FS, d.Path) }

// Remove deletes the document durably, if there is one.
func (d Document[T]) Remove() error { return vfs.Delete(d.FS, d.Path) }
