// Package patherr takes a file system's error and gives its cause, for messages that name the path themselves.
package patherr

import (
	"errors"
	"io/fs"
)

// Cause leaves out the operation and the path, as in "permission denied". Any other error stays as it is.
func Cause(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}
