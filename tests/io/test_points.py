"""Measurements of K, under the names that people give their columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from samples import saved, table, workbook

from glunet.core.errors import InputError
from glunet.core.settings import MeasurementSettings
from glunet.io.readers.measurements import read_measurements

POINTS = [[0.25, 0.5, 1.5], [0.75, 0.125, 20.0]]


def read(source, **settings):
    path = saved("a.csv", source) if isinstance(source, str) else source
    return read_measurements(path, MeasurementSettings(**settings))


@pytest.mark.parametrize(
    "text",
    [
        table(POINTS),
        "well,x,y,K\n,m,m,mD\n#1,0.25,0.5,1.5\n#2,0.75,0.125,20\n",
        "# x y K\n" + table(POINTS, " "),
        "Slug tests\nW1 0.25 0.5 1.5\nW2 0.75 0.125 20\n",
        "\ufeffSite 4\r\n\r\nWell;k (mD);Y;X\r\nW 1;1,5;0,5;0,25\r\nW 2;20;0,125;0,75;\r\n",
        ',name,x,y,K\n0,"a, b",0.25,0.5,1.5\n1,c,0.75,0.125,2D1\n',
        "X,Y,Porosity,Perm\n0.25,0.5,0.1,1.5\n0.75,0.125,0.2,20\n",
        "Test holes\n4\nEast\nNorth\nPerm\nWeight\n0.25 0.5 1.5 1.0\n0.75 0.125 20 0.8\n",
        "x (m)  y (m)  K (m per day)\n" + table(POINTS, " "),
        "No,x,y,K,Lithology\n1,0.25,0.5,1.5,fine silty sand\n2,0.75,0.125,20,medium to coarse sand\n",
        "i,j,k,x,y,PERMX\n3,4,1,0.25,0.5,1.5\n5,6,2,0.75,0.125,20\n",
        "x,y,kf (m/s),K (mg/l),Conductivity (uS/cm)\n0.25,0.5,1.5,3,500\n0.75,0.125,20,4,600\n",
        "lon,lat,x,y,K\n9,50,0.25,0.5,1.5\n9,51,0.75,0.125,20\n",
        *(
            f"{header}\n{table(POINTS)}"
            for header in (
                "Easting,Northing,K (m/d)",
                "UTM_E,UTM_N,Hydraulic conductivity [m/s]",
                "x_coord,y_coord,K_m_per_day",
                "x,y,K (meters/min)",
                "Rechtswert,Hochwert,kf",
            )
        ),
    ],
)
def test_headers(text):
    assert read(text)[0].tolist() == POINTS


@pytest.mark.parametrize(
    ("name", "settings", "expected"),
    [
        *((name, {}, 10**1.5) for name in ("K (log10)", "log10 K", "log10(K)", "Log10_Perm", "lg K", "K_log10")),
        *((name, {}, np.exp(1.5)) for name in ("lnK", "ln K (m/d)", "LN(K)", "K (m/d) ln")),
        *((name, {"log10": True}, 10**1.5) for name in ("K", "log K", "log10 K")),
        ("Lugeon", {"key": "lugeon"}, 1.5),
    ],
)
def test_logarithms_and_other_names(name, settings, expected):
    assert_allclose(read(f"x,y,{name}\n100,100,1.5\n", **settings)[0], [[100, 100, expected]])


def test_a_workbook_with_errors():
    rows = [["Pump tests"], [], ["Well", "Easting", "Northing", "Kh", "Kv", "sd"]]
    rows += [[f"W\n{i}", *point, 1, 0.1 * i] for i, point in enumerate(POINTS)]
    path = workbook("a.xlsx", Notes=[["made up"]], Tests=rows)
    points, errors = read(path, error=0.3)
    assert (points.tolist(), errors.tolist()) == (POINTS, [0.3, 0.3])
    path = workbook("a.xlsx", Heads=[["x", "y", "head"], [1, 2, 3]], Tests=rows)
    points, errors = read(path, key="Tests!Kv", error="sd")
    assert (points[:, 2].tolist(), errors.tolist()) == ([1, 1], [0, 0.1])
    with pytest.raises(InputError, match=r"several sheets: Heads, Tests\. Pick one with field\.measurements\.key"):
        read(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x,y,K\n", "no measurements"),
        ("x,y,K\n1,2,-3\n", "line 2.*positive"),
        ("x,y,K\n1,2,3\n1,2,\n", "line 3: a cell is empty"),
        ("x,y,K\n1,2,3,5\n", "line 2 has 4 cells"),
        ("a,b,K\n1,2,3\n", "Name three"),
        ("1,2,3,4\n", "name the columns"),
        ("well,x,y,K\na,1,2,3\nTotal,1,2,3\n", "line 3: 'Total'"),
        ("x,y,K\n100,100,5\n400,300,1e30\n700,200,3\n", "line 3: 1e.30 .* missing value"),
        ("x,y,log10 K\n1,2,-4\n3,4,-999\n", "line 3: -999 .* missing value"),
        ("x,y,k (m2)\n1,2,1e-13\n3,4,2e-13\n5,6,9999\n", "line 4: 9999 .* missing value"),
        ("x;y;K\n1.100;200;12\n300;400;1.500\n", "line 2: the point in '1.100' may mark decimals or thousands"),
        ("x,y,logK\n1,2,3\n", "not of its base"),
        *(
            (f"x,y,{name}\n1,2,3\n", "may scale the values")
            for name in ("K (1e-5 m/s)", "-log10 K", "K (m/s) 10^-5", "K (E-5 m/s)", "K (x1000 m/d)", "K (10³ m/d)")
        ),
        ("K in 10^-6 m/s\nx,y,K\n1,2,3\n", "line 1: .* may change the values"),
        ("lon,lat,K\n9,50,3\n", "degrees"),
        ("x,y,Kh,Perm\n1,2,3,4\n", "several columns may be K: Kh, Perm"),
        ("x,y,head\n1,2,3\n", "no column has a usual name for K"),
        ("x,y,K,K\n1,2,3,4\n", "several columns"),
        pytest.param("x,y,K\n" + "1,2,3\n" * 5001, "limit of 5,000", id="too many"),
    ],
)
def test_faults(text, cause):
    with pytest.raises(InputError, match=f"a.csv: .*{cause}"):
        read(text)


def test_a_setting_cannot_contradict_the_header():
    for name, log10 in ("log10 K", False), ("ln K", True):
        with pytest.raises(InputError, match="contradicts"):
            read(f"x,y,{name}\n1,2,3\n", log10=log10)
