package manager

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"strconv"
	"strings"
	"time"

	"strait/internal/control"
	"strait/internal/home"
	"strait/internal/params"
	"strait/internal/peer"
)

// Invite invites a host to pair, and returns the instructions for it. They hold
// the code, and so belong in no log.
func Invite(ctx context.Context, h home.Home, guest peer.Name, validity time.Duration) (string, error) {
	var config params.Manager
	if file, err := params.Load(h.ParamFile(name), string(h), params.ManagerFile); err == nil {
		config = file.Manager
	} else if !home.Missing(err) {
		return "", err
	}
	status, err := Status(ctx, h)
	if err != nil {
		return "", err
	}
	address := config.Network.Address()
	host := address.String()
	if address.IsUnspecified() {
		if host, err = os.Hostname(); err != nil {
			return "", err
		}
	}
	code, err := peer.Invite(h, guest, validity)
	if err != nil {
		return "", err
	}
	where := net.JoinHostPort(host, strconv.Itoa(cmp.Or(status.Port, config.Port, params.CustomaryPort)))
	var text strings.Builder
	fmt.Fprintf(&text, "On the host that is to send, run:\n\n  strait pair join %s %s\n\n", where, code)
	fmt.Fprintf(&text, "The code works once, until %s, and is not shown again. Any address that leads here will do.\n", time.Now().Add(validity).Format(time.DateTime))
	if config.Port == 0 {
		fmt.Fprintf(&text, "Manager has no fixed port. Add PORT %d to mgr.prm.\n", params.CustomaryPort)
	}
	if address.IsLoopback() {
		text.WriteString("Manager listens only on loopback. For another host to reach it, add LISTENADDRESS * to mgr.prm, restart it, and join by this host's name.\n")
	}
	if status.State != control.Running {
		text.WriteString("Manager is not running. Give START MANAGER here first.\n")
	}
	return text.String(), nil
}
